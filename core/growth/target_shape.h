// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/growth/shape.h"

#include <cstdint>
#include <optional>

namespace tensorbench::growth {

/// The grouped kernel that transformers uses for experts needs sizes that are multiples of this.
inline constexpr std::int64_t expertAlignment = 8;

/// Which axes a parameter target may use.
enum class Mode : std::uint8_t { Any, Depth, Width, Tower };

/// The sizes that the user fixed. The others follow from them, or from the parameter target.
struct ShapeRequest {
    using Size = std::optional<std::int64_t>;

    Mode mode = Mode::Any;
    Size layers{}, width{}, heads{}, kvHeads{}, mlp{}, experts{};
    Size basisGroups{}, towerWidth{}, towerLayers{};
    Size parameters{};

    /// The member that asks for that size of a shape. Null for a size that cannot be asked for.
    Size* find(Shape::Size size);
};

/// The grown model's sizes; its other settings are still the base's. An impossible request is a BadInput
/// with the reason and the nearest valid sizes.
Shape targetShape(const Shape& base, const ShapeRequest& request);

/// The least width from `least` on at which all sizes keep their proportions.
std::int64_t proportionalWidth(const Shape& base, std::int64_t least);

/// How many copies of each old KV head are needed to serve all of its query heads.
std::int64_t kvCopies(std::int64_t oldQueriesPerKv, std::int64_t newQueriesPerKv);

} // namespace tensorbench::growth
