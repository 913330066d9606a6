// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/rivals/sample_file.h"

#include "core/formats/checkpoints/checkpoint_writer.h"

namespace tensorbench::embedding {
namespace {

/// The sample's offsets include the empty bags that pad a shorter table, so its output has zeros for them.
std::vector<float> withPaddingZeroed(const Problem& problem, const Batch& batch,
                                     std::span<const float> output)
{
    std::vector<float> values(output.begin(), output.end());
    for (std::size_t index = 0; index < batch.bagCounts.size() && problem.pooling != Pooling::None; ++index) {
        const Table& table = problem.layout().tables[index];
        for (std::int64_t bag = batch.bagsOf(index); bag < batch.size; ++bag)
            std::fill_n(&values[bag * problem.outputWidth() + table.firstColumn], table.dim, 0.0F);
    }
    return values;
}

} // namespace

void saveSample(const std::filesystem::path& path, const Problem& problem, const Batch& batch,
                std::span<const float> output, const Heartbeat& heartbeat,
                const std::function<void(std::vector<TensorToWrite>&)>& amend)
{
    std::vector<TensorToWrite> tensors;
    const auto add = [&](std::string name, DType dtype, std::vector<std::int64_t> shape, const auto& values) {
        tensors.push_back(
            {std::move(name), dtype, std::move(shape),
             [bytes = std::as_bytes(std::span(values))](const ByteSink& sink) { sink(bytes); }});
    };
    for (const Table& table : problem.layout().tables)
        add("tables." + std::to_string(tensors.size()), DType::UInt8, {table.rows, table.stride},
            std::span(problem.tables.row(table, 0), table.bytes()));
    add("indices", DType::Int32, {std::ssize(batch.indices)}, batch.indices);
    add("offsets", DType::Int32, {std::ssize(batch.offsets)}, batch.offsets);
    if (problem.weighted)
        add("weights", DType::Float32, {std::ssize(batch.weights)}, batch.weights);
    const std::vector<float> values = withPaddingZeroed(problem, batch, output);
    add("output", DType::Float32, {std::ssize(values) / problem.outputWidth(), problem.outputWidth()},
        values);
    if (amend)
        amend(tensors);
    writeSafetensors(path, tensors, Json::object(), [&](std::uint64_t, std::uint64_t) { heartbeat(); });
}

} // namespace tensorbench::embedding
