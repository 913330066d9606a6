// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/network.h"

#include <limits>

// Costs as the search sees them: base-2 logarithms, where the report has exact integers.
namespace tensorbench::contraction {

inline constexpr double unlimited = std::numeric_limits<double>::infinity();
/// Absorbs the rounding in a sum of logarithms.
inline constexpr double widthTolerance = 1e-9;
/// Sizes up to 2 to this power can be added and compared as doubles, with room to get worse.
inline constexpr double largestSafeWidth = 800;

std::vector<double> labelWidths(const Network& network);
double widthOf(const Labels& labels, const std::vector<double>& labelWidths);
/// log2 of the sum of 2^term.
double logSum(const std::vector<double>& terms);

/// One value a merge, for one slice.
struct TreeCosts {
    TreeCosts(const Network& network, const Merges& merges, const std::vector<Labels>& labels);

    std::vector<double> costs;
    std::vector<double> widths;
};

/// A way to contract a network of at least two tensors.
struct Plan {
    Plan(const Network& network, Merges planMerges, Labels planSliced = {});

    bool fits(double maxWidth) const { return width <= maxWidth + widthTolerance; }

    Merges merges;
    Labels sliced;
    double cost = 0; ///< Of all slices.
    double width = 0;
};

} // namespace tensorbench::contraction
