// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/training/training_sample.h"

#include "core/embedding/rivals/sample_file.h"

#include <fmt/format.h>

#include <utility>

namespace tensorbench::embedding {
namespace {

/// Copies the tensor's bytes now, instead of when it is written.
TensorToWrite withBytesCopied(TensorToWrite tensor)
{
    std::vector<std::byte> copy;
    copy.reserve(tensor.byteCount());
    tensor.produce(
        [&](std::span<const std::byte> bytes) { copy.insert(copy.end(), bytes.begin(), bytes.end()); });
    tensor.produce = [bytes = std::move(copy)](const ByteSink& sink) { sink(bytes); };
    return tensor;
}

TensorToWrite floatTensor(std::string name, std::vector<std::int64_t> shape, std::span<const float> values)
{
    return {std::move(name), DType::Float32, std::move(shape),
            [values](const ByteSink& sink) { sink(std::as_bytes(values)); }};
}

} // namespace

void saveTrainingSample(const std::filesystem::path& path, NativeTrainer& trainer, const Problem& problem,
                        const Batch& batch, const std::vector<float>& gradient, const Heartbeat& heartbeat)
{
    saveSample(path, problem, batch, trainer.lookUp(batch), heartbeat,
               [&](std::vector<TensorToWrite>& tensors) {
                   tensors.push_back(floatTensor("gradient", {batch.size, problem.outputWidth()}, gradient));
                   for (std::size_t table = 0; table < problem.layout().tables.size(); ++table) {
                       if (const std::span<const float> states = trainer.states(table); !states.empty())
                           tensors.push_back(
                               floatTensor(fmt::format("states.{}", table), {std::ssize(states)}, states));
                   }
                   for (TensorToWrite& tensor : std::exchange(tensors, {})) {
                       heartbeat();
                       if (tensor.name.starts_with("tables.") || tensor.name.starts_with("states.")) {
                           tensors.push_back(withBytesCopied(tensor));
                           tensor.name = "updated_" + tensor.name;
                       }
                       tensors.push_back(std::move(tensor));
                   }
                   trainer.train({&batch, 1}, gradient);
               });
}

} // namespace tensorbench::embedding
