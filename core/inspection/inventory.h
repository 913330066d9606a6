// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/checkpoints/checkpoint.h"

// Counts the tensors and parameters of a checkpoint, and lists its metadata.
namespace tensorbench::inspection {

/// Names that many rows repeat are cut to this length, so that a small file cannot fill the memory.
inline constexpr std::size_t longestRepeatedName = 500;

/// The filter is a substring or, with `*` or `?`, a pattern for the whole path. Letter case is ignored.
bool matchesFilter(const std::string& path, const std::string& filter);

/// "model.layers.3" for a weight within a numbered block, else the module that holds the weight.
std::string layerOf(std::string_view weightName);

/// For one rank's shard, the shape and the size of the whole tensor.
const std::vector<std::int64_t>& fullShape(const TensorView& tensor);
std::int64_t fullElementCount(const TensorView& tensor);

struct LayerSize {
    std::string name;
    std::int64_t parameters = 0;
    std::uint64_t bytes = 0;
};

/// A weight, such as a tied head, that is stored as a second copy of the token embedding.
struct EmbeddingCopy {
    std::string name;
    std::string embedding;
};

/// Tied tensors count once throughout.
struct Inventory {
    std::size_t tiedCount = 0;
    std::int64_t uniqueElements = 0;
    std::uint64_t tensorBytes = 0;
    std::uint64_t fileBytes = 0;
    /// The weights, without buffers that are known by name, such as running statistics and masks.
    std::int64_t parameters = 0;
    std::int64_t parametersInFile = 0; ///< Fewer than `parameters` in one rank's file.
    std::vector<EmbeddingCopy> copies; ///< Not counted as parameters.
    std::size_t otherTensors = 0;      ///< Optimizer state and whatever else is not a weight.
    std::string mainType;              ///< The stored type of most parameters. Empty if there are no weights.
    std::vector<LayerSize> layers;
};

Inventory takeInventory(const Checkpoint& checkpoint);

using MetadataRows = std::vector<std::pair<std::string, Json>>;

/// Appends a value under dotted keys. Long lists are described rather than listed.
void addMetadataRows(const std::string& key, const Json& value, MetadataRows& rows);
/// The metadata and the config, in such rows.
MetadataRows listMetadata(const Checkpoint& checkpoint);

} // namespace tensorbench::inspection
