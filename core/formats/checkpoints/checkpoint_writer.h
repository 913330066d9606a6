// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/checkpoints/metadata.h"
#include "core/formats/tensor_view.h"

#include <filesystem>
#include <functional>

// Streaming writers: each tensor produces its bytes only when it is written. A file appears whole or
// not at all, and the same input gives the same bytes. To stop, throw from `produce` or `progress`.
namespace tensorbench {

using ByteSink = std::function<void(std::span<const std::byte>)>;

struct TensorToWrite {
    std::string name;
    DType dtype = DType::Float32;
    std::vector<std::int64_t> shape;
    /// Passes all elements to the sink in row-major order, in pieces of any size.
    std::function<void(const ByteSink&)> produce;
    /// An earlier tensor whose storage this one shares in a torch file. Safetensors cannot share, and
    /// writes it again.
    std::string tiedTo{};

    std::uint64_t byteCount() const;
};

/// Copies a tensor as it is, straight from the mapping where it can.
TensorToWrite copyOf(const TensorView& tensor, std::string name);
/// Converts the values to `dtype` and passes them to the sink.
void writeFloats(const ByteSink& sink, DType dtype, std::span<const float> values);

/// Called every few MiB with the bytes of tensor data written so far.
using WriteProgress = std::function<void(std::uint64_t written, std::uint64_t total)>;

/// Wider types come first, so every tensor is aligned. `metadata` is an object; what is not a string is
/// stored as JSON text. It gets the "format": "pt" that transformers asks for.
void writeSafetensors(const std::filesystem::path& path, const std::vector<TensorToWrite>& tensors,
                      const Json& metadata = Json::object(), const WriteProgress& progress = {});

/// Writes model.safetensors or, past `maxShardBytes`, numbered shards and then their index, as
/// transformers does. Returns the files. Give it a new folder: the set of files is not atomic.
std::vector<std::filesystem::path> writeSafetensorsFolder(const std::filesystem::path& folder,
                                                          const std::vector<TensorToWrite>& tensors,
                                                          std::uint64_t maxShardBytes,
                                                          const WriteProgress& progress = {});

/// Writes a dict that torch.load(weights_only=True) opens: the members of `metadata.values`, and the
/// tensors as a dict under the key `weightsRoot`, or at the top level if that is empty.
void writeTorchFile(const std::filesystem::path& path, const std::vector<TensorToWrite>& tensors,
                    const std::string& weightsRoot, const Metadata& metadata,
                    const WriteProgress& progress = {});

} // namespace tensorbench
