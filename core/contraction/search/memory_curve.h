// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/search/search.h"

#include <functional>

namespace tensorbench::contraction {

/// Gives `onTree` variants of a tree for other limits on the peak, from 1/64 to 4096 times the goal's. Each
/// starts from its neighbour and gets a share of the settings' budget on one thread. With no budget, only
/// the slices change. `onTree` returns whether to go on.
void exploreMemoryLimits(const Tree& tree, const SearchSettings& settings,
                         const std::function<bool(const Tree&)>& onTree);

} // namespace tensorbench::contraction
