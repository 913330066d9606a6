// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/rivals/sample_file.h"

#include "core/formats/checkpoints/checkpoint_writer.h"

namespace tensorbench::embedding {

void saveSample(const std::filesystem::path& path, const Problem& problem, const Batch& batch,
                std::span<const float> output, const Heartbeat& heartbeat)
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
    add("output", DType::Float32, {std::ssize(output) / problem.outputWidth(), problem.outputWidth()},
        output);
    writeSafetensors(path, tensors, Json::object(), [&](std::uint64_t, std::uint64_t) { heartbeat(); });
}

} // namespace tensorbench::embedding
