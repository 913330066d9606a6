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

/// What a move is judged by. A step costs its multiply-adds plus these, which are in multiply-adds too.
struct Criteria {
    double maxWidth = unlimited; ///< log2 of the elements of the largest result.
    double elementCost = 0;      ///< For each element of its result.
    double stepCost = 0;

    Criteria withWidth(double width) const { return {width, elementCost, stepCost}; }
};

/// The multiply-adds and the width of each merge, within one slice.
struct TreeCosts {
    TreeCosts(const Network& network, const Merges& merges, const std::vector<Labels>& labels);

    /// Each merge's cost under the criteria.
    std::vector<double> weighted(const Criteria& criteria) const;

    std::vector<double> costs;
    std::vector<double> widths;
};

/// A way to contract a network of at least two tensors.
struct Plan {
    Plan(const Network& network, Merges planMerges, Labels planSliced = {}, const Criteria& criteria = {});

    bool fits(double maxWidth) const { return width <= maxWidth + widthTolerance; }

    Merges merges;
    Labels sliced;
    double cost = 0; ///< The total over all slices.
    double width = 0;
};

} // namespace tensorbench::contraction
