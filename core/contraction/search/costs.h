// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/network.h"

#include <limits>

// The search works with base-2 logarithms of costs. The report uses exact integers.
namespace tensorbench::contraction {

inline constexpr double unlimited = std::numeric_limits<double>::infinity();
/// Absorbs the rounding in a sum of logarithms.
inline constexpr double widthTolerance = 1e-9;
/// Sizes up to 2 to this power fit a double, with a margin for moves that make the tree worse.
inline constexpr double largestSafeWidth = 800;

std::vector<double> labelWidths(const Network& network);
double widthOf(const Labels& labels, const std::vector<double>& labelWidths);
/// log2 of the sum of 2^term.
double logSum(const std::vector<double>& terms);

/// The costs of each merge, within one slice.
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
    double cost = 0; ///< The total over all slices.
    double width = 0;
};

} // namespace tensorbench::contraction
