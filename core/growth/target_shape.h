// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/model_config.h"

#include <cstdint>
#include <optional>

namespace tensorbench::growth {

/// Which axes a parameter target may use.
enum class Mode : std::uint8_t { Any, Depth, Width, Tower };

/// The sizes that the user fixed. The others follow from them, or from the parameter target.
struct ShapeRequest {
    using Size = std::optional<std::int64_t>;

    Mode mode = Mode::Any;
    Size layers{}, width{}, heads{}, kvHeads{}, mlp{};
    Size basisGroups{}, towerWidth{}, towerLayers{};
    Size parameters{};
};

/// The grown model's sizes; its other settings are still the base's. An impossible request is a BadInput
/// with the reason and the nearest valid sizes.
ModelConfig targetShape(const ModelConfig& base, const ShapeRequest& request);

/// How many copies of each old KV head are needed to serve all of its query heads.
std::int64_t kvCopies(std::int64_t oldQueriesPerKv, std::int64_t newQueriesPerKv);

} // namespace tensorbench::growth
