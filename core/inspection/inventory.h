// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/checkpoints/checkpoint.h"

// What can be said of a checkpoint from its headers.
namespace tensorbench::inspection {

/// A name that one row after another repeats is cut to this, or a small file could fill the memory.
inline constexpr std::size_t longestRepeatedName = 500;

/// In any letter case: a part of the path or, with `*` or `?`, a pattern for all of it.
bool matchesFilter(const std::string& path, const std::string& filter);

/// "model.layers.3" for a weight within a numbered block, else the module that holds the weight.
std::string layerOf(std::string_view weightName);

struct LayerSize {
    std::string name;
    std::int64_t parameters = 0;
    std::uint64_t bytes = 0;
};

/// Tied tensors count once throughout.
struct Inventory {
    std::vector<std::size_t> ties; ///< See findTies().
    std::size_t tiedCount = 0;
    std::int64_t uniqueElements = 0;
    std::uint64_t tensorBytes = 0;
    std::uint64_t fileBytes = 0;
    /// The weights, without buffers that are known by name, such as running statistics and masks.
    std::int64_t parameters = 0;
    std::optional<DType> mainType; ///< Of most parameters.
    std::vector<LayerSize> layers;
};

Inventory takeInventory(const Checkpoint& checkpoint);

using MetadataRows = std::vector<std::pair<std::string, Json>>;

/// The metadata and the config under dotted keys. Long lists are described rather than listed.
MetadataRows listMetadata(const Checkpoint& checkpoint);

} // namespace tensorbench::inspection
