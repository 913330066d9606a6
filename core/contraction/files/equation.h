// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/network.h"

#include <string_view>

namespace tensorbench::contraction {

/// Reads an einsum equation, which may leave its output implicit and may have ellipses.
/// `shapes` has one for each tensor ("2x3 3x4", "(2, 3), (3, 4)") or a size for each index ("a=2 b=3 c=4").
Network parseEquation(std::string_view equation, std::string_view shapes);

} // namespace tensorbench::contraction
