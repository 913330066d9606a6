// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/growth/tensor_recipe.h"
#include "core/growth/tensor_roles.h"
#include "core/model/model_config.h"

// Where the old heads, coordinates and layers go in the grown model.
namespace tensorbench::growth {

/// Places each old query head in the group of a copy of its old KV head.
Layout headLayout(Units units, const ModelConfig& base, const ModelConfig& grown);
/// Moves RoPE's pair i to pair `stride` × i.
Layout spreadPairs(std::int64_t oldWidth, std::int64_t newWidth, std::int64_t stride);

struct LayerOrigin {
    std::int64_t source = 0; ///< The old layer that this one is, or starts as a copy of.
    bool isNew = false;
};

/// With `interleave`, a new layer follows the layer that it copies. Otherwise new layers copy the last ones.
std::vector<LayerOrigin> layerOrigins(std::int64_t oldLayers, std::int64_t newLayers, bool interleave);

} // namespace tensorbench::growth
