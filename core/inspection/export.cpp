// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/inspection/export.h"

#include "core/base/errors.h"
#include "core/inspection/value_pieces.h"

namespace tensorbench::inspection {

std::vector<TensorView> exportable(const std::vector<TensorView>& tensors)
{
    std::vector<TensorView> readable;
    for (const TensorView& tensor : tensors) {
        if (tensor.isReadable()) {
            readable.push_back(tensor);
            continue;
        }
        if (tensor.encoding->parts.empty())
            badInput("The data of '{}' is missing or compressed, so it cannot be exported. Leave it out with "
                     "a filter.",
                     tensor.path);
        for (TensorView& part : exportable(tensor.encoding->parts))
            readable.emplace_back(std::move(part)).path.insert(0, tensor.path + ".");
    }
    return readable;
}

std::vector<TensorToWrite> exportTensors(const Checkpoint& checkpoint, const std::vector<TensorView>& tensors,
                                         const std::filesystem::path& path, const WriteProgress& progress)
{
    std::vector<TensorToWrite> copies;
    for (const TensorView& tensor : tensors) {
        TensorToWrite& copy = copies.emplace_back(copyOf(tensor, tensor.path));
        if (!dtypeInfo(tensor.dtype).safetensorsName.empty())
            continue;
        copy.dtype = isComplex(tensor.dtype) ? partType(tensor.dtype) : DType::UInt8;
        if (isComplex(tensor.dtype))
            copy.shape.push_back(2);
    }
    Json metadata = checkpoint.metadata.values;
    if (!checkpoint.configPath.empty())
        metadata["config"] = checkpoint.config;
    writeSafetensors(path, copies, metadata, progress);
    return copies;
}

} // namespace tensorbench::inspection
