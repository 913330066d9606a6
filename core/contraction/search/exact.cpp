// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/search/exact.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tensorbench::contraction {
namespace {

/// A set of inputs, one bit each.
using Subset = unsigned;

void sumOverSubsets(std::vector<double>& values)
{
    for (std::size_t bit = 1; bit < values.size(); bit *= 2) {
        for (std::size_t set = bit; set < values.size(); set = (set + 1) | bit)
            values[set] += values[set ^ bit];
    }
}

/// For each subset, the widths of the labels that only it holds, and of those that it sums away.
struct SubsetWidths {
    explicit SubsetWidths(const Network& network)
        : confined(std::size_t{1} << network.inputs.size()), summed(confined.size())
    {
        std::vector<Subset> holders(network.sizes.size());
        for (int input = 0; input < network.inputCount(); ++input) {
            for (const Label label : network.inputs[input])
                holders[label] |= Subset{1} << input;
        }
        std::vector<bool> isOutput(holders.size());
        for (const Label label : network.output)
            isOutput[label] = true;
        const std::vector<double> widths = labelWidths(network);
        for (std::size_t label = 0; label < holders.size(); ++label) {
            if (std::popcount(holders[label]) + int{isOutput[label]} < 2)
                continue;
            confined[holders[label]] += widths[label];
            summed[holders[label]] += isOutput[label] ? 0 : widths[label];
        }
        sumOverSubsets(confined);
        sumOverSubsets(summed);
    }

    double touched(Subset set) const { return confined.back() - confined[(confined.size() - 1) ^ set]; }

    std::vector<double> confined;
    std::vector<double> summed;
};

int collectMerges(Subset set, const std::vector<Subset>& splits, int inputs, Merges& merges)
{
    if (std::has_single_bit(set))
        return std::countr_zero(set);
    const int left = collectMerges(splits[set], splits, inputs, merges);
    const int right = collectMerges(set ^ splits[set], splits, inputs, merges);
    merges.push_back({left, right});
    return inputs + static_cast<int>(merges.size()) - 1;
}

} // namespace

std::optional<Merges> optimalMerges(const Network& network, const Criteria& criteria)
{
    const SubsetWidths widths(network);
    const auto all = static_cast<Subset>(widths.summed.size() - 1);
    const double exponent = std::min(1.0, largestSafeWidth / std::max(1.0, widths.touched(all)));
    const double elementCost = std::pow(criteria.elementCost, exponent);

    // The cost of joining two subsets is the size of all labels that they touch, divided by the size of the
    // labels that each has already summed. `discount` holds the inverse of that divisor.
    struct Solution {
        double cost = 0;
        double discount = 1;
    };
    std::vector<Solution> solutions(all + 1);
    std::vector<Subset> splits(all + 1);
    for (Subset set = 1; set <= all; ++set) {
        if (std::has_single_bit(set))
            continue;
        solutions[set] = {unlimited, std::exp2(-widths.summed[set] * exponent)};
        const double width = widths.touched(set) - widths.summed[set];
        if (width > criteria.maxWidth + widthTolerance)
            continue;
        const double touched = std::exp2(widths.touched(set) * exponent);
        const Subset others = set & (set - 1);
        double best = unlimited;
        for (Subset part = others; part != 0; part = (part - 1) & others) {
            const Solution& left = solutions[part];
            const Solution& right = solutions[set ^ part];
            const double cost = left.cost + right.cost + touched * left.discount * right.discount;
            if (cost < best) {
                best = cost;
                splits[set] = part;
            }
        }
        solutions[set].cost = best + (elementCost > 0 ? elementCost * std::exp2(width * exponent) : 0);
    }
    if (solutions[all].cost == unlimited)
        return std::nullopt;
    Merges merges;
    collectMerges(all, splits, network.inputCount(), merges);
    return merges;
}

} // namespace tensorbench::contraction
