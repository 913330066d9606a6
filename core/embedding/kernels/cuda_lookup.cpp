// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/kernels/cuda_lookup.h"

#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/embedding/rivals/torch_lookup.h"

#include <ATen/ATen.h>
#include <dlfcn.h>

namespace tensorbench::embedding {
namespace {

using Launcher = const char* (*)(const FusedLookup*, int device);

/// Null where nvcc was missing or failed. The library stays loaded, as CUDA's runtime requires.
Launcher findLauncher()
{
    void* const library =
        dlopen((builtInPluginsFolder() / "embed" / "fused_kernel.so").c_str(), RTLD_NOW | RTLD_LOCAL);
    return library != nullptr ? reinterpret_cast<Launcher>(dlsym(library, "tensorbenchFusedLookup"))
                              : nullptr;
}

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

/// LibTorch holds the memory and the clock.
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

std::optional<std::string> whyNoFusedKernel(c10::Device device)
{
    const Launcher launcher = findLauncher();
    if (launcher == nullptr)
        return "the fused kernel was not built (put nvcc on PATH and build again)";
    const FusedLookup nothing;
    if (const char* const error = launcher(&nothing, device.index()))
        return fmt::format("the fused kernel does not start ({})", error);
    return std::nullopt;
}

std::unique_ptr<Lookup> cudaLookup(const Problem& problem, c10::Device device)
{
    return fusedLookup(problem, device, [launcher = findLauncher(), device](const FusedLookup& lookup) {
        if (const char* const error = launcher(&lookup, device.index()))
            runFailed("The fused kernel failed on {}: {}.", device.str(), error);
    });
}

std::unique_ptr<Lookup> fusedLookup(const Problem& problem, c10::Device device,
                                    std::function<void(const FusedLookup&)> launch)
{
    return std::make_unique<DeviceLookup>(problem, device, std::move(launch));
}

} // namespace tensorbench::embedding
