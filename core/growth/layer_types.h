// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/growth/layouts.h"

#include <tensorbench/plugin.h>

#include <vector>

// Which layers have sliding-window attention. Each `config` is that of the language model.
namespace tensorbench::growth {

/// The config's `layer_types`, or else the list that transformers derives.
Json layerTypes(const Json& config, const Shape& shape);
/// False if only `layer_types` tells the types. Some runtimes do not read that list.
bool hasUsualLayerTypes(const Json& config, const Shape& shape);
/// Makes each old layer keep its type. New layers continue the usual pattern where there is one.
void growLayerTypes(Json& config, const Shape& base, const Shape& grown,
                    const std::vector<LayerOrigin>& origins);

} // namespace tensorbench::growth
