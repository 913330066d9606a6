// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/network.h"

#include <string_view>

namespace tensorbench::contraction {

using Shape = std::vector<std::int64_t>;

/// A shape for each tensor, or else a size for each index.
struct Sizes {
    std::vector<Shape> shapes;
    std::map<std::string, std::int64_t> byIndex;
};

/// Reads shapes ("2x3 3x4", "(2, 3), (3, 4)") or the sizes of indices ("a=2 b=3 c=4").
Sizes parseSizes(std::string_view typed);

/// Reads an einsum equation, which may leave its output implicit and may have ellipses. "→" and "…" stand
/// for "->" and "..." where that gives a valid network, unless the equation is too long to have been typed.
Network parseEquation(std::string_view equation, std::string_view typedShapes);

/// An equation that a program wrote. Every character outside ASCII is an index.
Network readEquation(std::string_view equation, const Sizes& sizes, const std::string& origin);

} // namespace tensorbench::contraction
