// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/growth/families.h"
#include "core/growth/tensor_recipe.h"

// Where the old heads, coordinates and layers go in the grown model.
namespace tensorbench::growth {

/// For an axis of that many units before and after. Each old query head goes to the group of a copy of its
/// old KV head. Other units keep their order, with the new ones last.
Layout unitLayout(Units units, std::int64_t oldSize, std::int64_t newSize, const Shape& base,
                  const Shape& grown);
/// The layout of `count` blocks in a row, each of `oldSize` before.
Layout repeated(const Layout& block, std::int64_t oldSize, std::int64_t count);
/// Moves RoPE's pair i to pair `stride` × i.
Layout spreadPairs(std::int64_t oldWidth, std::int64_t newWidth, std::int64_t stride);

struct LayerOrigin {
    std::int64_t source = 0; ///< The old layer that this one is, or starts as a copy of.
    bool isNew = false;
};

/// With `interleave`, a new layer follows the layer that it copies. Otherwise new layers copy the last ones.
/// A multiple of `period` is interleaved in whole periods, which keeps a pattern of layer types.
std::vector<LayerOrigin> layerOrigins(std::int64_t oldLayers, std::int64_t newLayers, bool interleave,
                                      std::int64_t period = 1);

} // namespace tensorbench::growth
