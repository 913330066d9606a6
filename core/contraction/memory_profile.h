// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/analysis.h"

namespace tensorbench::contraction {

/// The elements that are alive as a tree is contracted, slice after slice.
struct MemoryProfile {
    MemoryProfile(const Tree& tree, const Analysis& analysis);

    /// For each step: the whole inputs, the output that slices are added into, the intermediates that wait,
    /// the step's operands with their sliced or transposed copies, and its result.
    std::vector<Count> live;
    Count resident; ///< The inputs and that output.
    Count peak;
};

double peakElements(const Tree& tree);

} // namespace tensorbench::contraction
