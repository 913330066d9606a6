// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/kernels/cuda_lookup.h"

#include "core/embedding/kernels/cuda_kernel.h"
#include "core/embedding/rivals/torch_lookup.h"

#include <ATen/ATen.h>
#include <ATen/DeviceAccelerator.h>

namespace tensorbench::embedding {
namespace {

std::vector<Chunk> chunksOf(const Problem& problem)
{
    std::vector<Chunk> chunks;
    int index = 0;
    for (const Table& table : problem.layout().tables) {
        const int firstColumn = problem.pooling == Pooling::None ? 0 : table.firstColumn;
        for (int column = 0; column < table.dim; column += chunkColumns)
            chunks.push_back({table.offset, table.stride, index, column,
                              std::min(chunkColumns, table.dim - column), firstColumn + column});
        ++index;
    }
    return chunks;
}

/// LibTorch allocates the memory and times the launches.
class DeviceLookup : public Lookup {
public:
    DeviceLookup(const Problem& problem, c10::Device device, std::function<void(const FusedLookup&)> launch)
        : m_problem(problem),
          m_device(device),
          m_launch(std::move(launch)),
          m_tables(upload(std::span(problem.tables.memory().data(), problem.layout().bytes))),
          m_chunks(upload(chunksOf(problem)))
    {
    }

    void load(std::span<const Batch> batches) override
    {
        m_batches.clear();
        std::int64_t values = 0;
        for (const Batch& batch : batches) {
            m_batches.push_back({upload(batch.indices), upload(batch.offsets), upload(batch.weights),
                                 batch.size, m_problem.outputValues(batch)});
            values = std::max(values, m_batches.back().outputValues);
        }
        m_output = at::full({values}, NAN, at::dtype(scalarTypeOf(m_problem.outputType)).device(m_device));
    }

    double run(std::size_t batch) override
    {
        const DeviceBatch& request = m_batches[batch];
        m_outputValues = request.outputValues;
        const FusedLookup lookup{.tables = pointerTo<std::uint8_t>(m_tables),
                                 .chunks = pointerTo<Chunk>(m_chunks),
                                 .chunkCount = static_cast<int>(m_chunks.nbytes() / sizeof(Chunk)),
                                 .format = m_problem.layout().format,
                                 .indices = pointerTo<std::int32_t>(request.indices),
                                 .offsets = pointerTo<std::int32_t>(request.offsets),
                                 .weights = m_problem.weighted ? pointerTo<float>(request.weights) : nullptr,
                                 .batchSize = request.size,
                                 .pooling = m_problem.pooling,
                                 .output = m_output.data_ptr(),
                                 .outputWidth = m_problem.outputWidth(),
                                 .outputType = m_problem.outputType};
        return secondsOn(m_device, [&] { m_launch(lookup); });
    }

    std::vector<float> output() const override { return floatsOf(m_output.narrow(0, 0, m_outputValues)); }

private:
    struct DeviceBatch {
        at::Tensor indices;
        at::Tensor offsets;
        at::Tensor weights;
        int size;
        std::int64_t outputValues;
    };

    template <typename Values>
    at::Tensor upload(const Values& values) const
    {
        const auto bytes = std::as_bytes(std::span(values));
        return viewOf(bytes.data(), std::ssize(bytes), at::kByte)
            .to(m_device, at::kByte, false, /*copy=*/true);
    }

    template <typename Value>
    static const Value* pointerTo(const at::Tensor& bytes)
    {
        return static_cast<const Value*>(bytes.const_data_ptr());
    }

    Problem m_problem;
    c10::Device m_device;
    std::function<void(const FusedLookup&)> m_launch;
    at::Tensor m_tables;
    at::Tensor m_chunks;
    std::vector<DeviceBatch> m_batches;
    at::Tensor m_output;
    std::int64_t m_outputValues = 0;
};

} // namespace

std::unique_ptr<Lookup> cudaLookup(const Problem& problem, c10::Device device)
{
    at::accelerator::synchronizeDevice(device.index()); // Creates the context that the kernel is loaded into.
    return fusedLookup(problem, device, fusedKernelLauncher(problem.layout().format.type, device.index()));
}

std::unique_ptr<Lookup> fusedLookup(const Problem& problem, c10::Device device,
                                    std::function<void(const FusedLookup&)> launch)
{
    return std::make_unique<DeviceLookup>(problem, device, std::move(launch));
}

} // namespace tensorbench::embedding
