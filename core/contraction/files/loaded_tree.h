// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/network.h"

namespace tensorbench::contraction {

/// A tree from a file, and what its reader had to decide.
struct LoadedTree {
    Tree tree; ///< Without merges if the file has no path.
    /// The steps of more than two operands, which were split into pairs.
    std::size_t splitSteps = 0;
    /// Keys that seem to hold a path or slices, but were not used.
    std::vector<std::string> unreadKeys{};
    /// True if the sizes are those that the user typed.
    bool usesTypedSizes = false;
};

} // namespace tensorbench::contraction
