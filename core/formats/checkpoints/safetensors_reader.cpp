// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/json_text.h"
#include "core/base/parsers.h"
#include "core/formats/bytes.h"
#include "core/formats/checkpoints/file_readers.h"
#include "core/formats/checkpoints/weight_names.h"
#include "core/formats/encodings.h"
#include "core/formats/format_limits.h"

#include <map>

namespace tensorbench {

namespace {

struct PlacedTensor {
    std::int64_t begin = 0;
    std::int64_t end = 0;
    TensorView view;
    bool isFloat4 = false;
};

std::optional<std::vector<std::int64_t>> readSizes(const Json& list)
{
    if (!list.is_array())
        return std::nullopt;
    std::vector<std::int64_t> sizes;
    for (const Json& size : list) {
        if (!size.is_number_integer() || size.get<std::int64_t>() < 0)
            return std::nullopt;
        sizes.push_back(size.get<std::int64_t>());
    }
    return sizes;
}

PlacedTensor readHeaderEntry(const std::string& name, const Json& entry, const std::string& origin)
{
    const Json& typeName = memberOf(entry, "dtype");
    auto shape = readSizes(memberOf(entry, "shape"));
    const auto offsets = readSizes(memberOf(entry, "data_offsets"));
    if (!typeName.is_string() || !shape || !offsets || offsets->size() != 2)
        badInput(
            "{} is damaged: the tensor '{}' lacks a valid dtype, shape or data_offsets. Get the file again.",
            origin, name);

    const auto& spelling = typeName.get_ref<const std::string&>();
    const bool isFloat4 = spelling == "F4";
    const auto type = std::ranges::find(allDTypes(), isFloat4 ? "U8" : std::string_view(spelling),
                                        &DTypeInfo::safetensorsName);
    if (spelling.empty() || type == allDTypes().end())
        badInput("{} stores '{}' as '{}', a type that Tensorbench does not read. Use a copy of the model in "
                 "another type.",
                 origin, name, spelling);

    PlacedTensor tensor{offsets->front(),
                        offsets->back(),
                        {.path = name, .dtype = type->dtype, .shape = std::move(*shape)},
                        isFloat4};
    checkShape(tensor.view, origin);
    tensor.view.strides = rowMajorStrides(tensor.view.shape);
    const std::uint64_t bytes = isFloat4 ? (tensor.view.byteCount() + 1) / 2 : tensor.view.byteCount();
    if (tensor.end - tensor.begin != static_cast<std::int64_t>(bytes))
        badInput(
            "{} is damaged: the tensor '{}' of shape {} needs {} bytes, but has bytes {} to {}. Get the file "
            "again.",
            origin, name, formatShape(tensor.view.shape), bytes, tensor.begin, tensor.end);
    return tensor;
}

/// The format requires the tensors to cover the data exactly, so that a file cannot hide other content.
void checkCoverage(const std::vector<PlacedTensor>& tensors, std::uint64_t dataBytes,
                   const std::string& origin)
{
    std::int64_t covered = 0;
    for (const PlacedTensor& tensor : tensors) {
        if (tensor.begin != covered)
            badInput("{} is damaged: the tensor '{}' {} the one before it. Get the file again.", origin,
                     tensor.view.path, tensor.begin < covered ? "overlaps" : "leaves a gap after");
        covered = tensor.end;
    }
    if (static_cast<std::uint64_t>(covered) > dataBytes)
        badInput(
            "{} is truncated: it has {} of {} bytes of tensors, as after an unfinished download. Get the "
            "file again.",
            origin, dataBytes, covered);
    if (static_cast<std::uint64_t>(covered) < dataBytes)
        badInput("{} is damaged: {} bytes follow the last tensor. Get the file again.", origin,
                 dataBytes - covered);
}

Json readHeaderMetadata(const Json& metadata)
{
    // The safetensors library writes the keys in a random order.
    std::map<std::string, Json> values;
    if (metadata.is_object()) {
        for (const auto& [key, value] : metadata.items())
            values.emplace(key, bareText(value));
    }
    return Json::object_t(values.begin(), values.end());
}

} // namespace

Checkpoint readSafetensors(const Storage& file, const std::string& origin)
{
    const auto headerBytes = loadUnaligned<std::uint64_t>(file.bytes.data());
    if (headerBytes > limits::jsonBytes)
        badInput("{} is damaged: its header of {} bytes passes the limit of 100 MB. Get the file again.",
                 origin, headerBytes);
    const std::size_t dataOffset = sizeof headerBytes + headerBytes;
    if (dataOffset > file.bytes.size())
        badInput("{} is truncated: it ends within its header, as after an unfinished download. Get the file "
                 "again.",
                 origin);

    const Json header =
        parseJsonSource({file.text().substr(sizeof headerBytes, headerBytes), "The header of " + origin});
    std::vector<PlacedTensor> tensors;
    for (const auto& [name, entry] : header.items()) {
        if (name != "__metadata__")
            tensors.push_back(readHeaderEntry(name, entry, origin));
    }
    std::ranges::stable_sort(tensors, {},
                             [](const PlacedTensor& tensor) { return std::pair(tensor.begin, tensor.end); });
    checkCoverage(tensors, file.bytes.size() - dataOffset, origin);

    Checkpoint checkpoint;
    checkpoint.format = CheckpointFormat::Safetensors;
    checkpoint.metadata.values = readHeaderMetadata(memberOf(header, "__metadata__"));
    for (PlacedTensor& tensor : tensors) {
        tensor.view.storage = file.slice(dataOffset + tensor.begin, tensor.end - tensor.begin);
        if (tensor.isFloat4)
            setPackedFloat4(tensor.view);
        checkpoint.hasQuantisedTensors |= tensor.isFloat4;
        tensor.view.isTrainingState = isNamedAsTrainingState(tensor.view);
        checkpoint.tensors.push_back(std::move(tensor.view));
    }
    return checkpoint;
}

} // namespace tensorbench
