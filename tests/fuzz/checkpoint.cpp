// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/checkpoints/file_readers.h"
#include "core/formats/checkpoints/torchao.h"
#include "core/formats/checkpoints/weight_names.h"
#include "core/inspection/architecture.h"
#include "core/inspection/inventory.h"

using namespace tensorbench;

/// A torch, safetensors or GGUF file, as the seeds decide. Both ends of every tensor that has a decoder must
/// be readable.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size)
{
    Checkpoint checkpoint;
    try {
        checkpoint =
            readCheckpointFile({nullptr, std::as_bytes(std::span(data, size))}, "input", Formats::All);
        joinFlattenedWeights(checkpoint);
    } catch (const BadInput&) {
        return 0;
    }
    checkpoint.wrapperPrefix = findWrapperPrefix(checkpoint);
    inspection::takeInventory(checkpoint);
    inspection::listMetadata(checkpoint);
    inspection::findArchitecture(checkpoint);
    for (const TensorView& tensor : checkpoint.tensors) {
        if (!tensor.isReadable())
            continue;
        std::vector<double> values(std::min<std::int64_t>(tensor.elementCount(), 64));
        tensor.readDoubles(0, values);
        tensor.readDoubles(tensor.elementCount() - std::ssize(values), values);
    }
    return 0;
}
