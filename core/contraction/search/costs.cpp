// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/search/costs.h"

#include <algorithm>
#include <cmath>

namespace tensorbench::contraction {

std::vector<double> labelWidths(const Network& network)
{
    std::vector<double> widths;
    widths.reserve(network.sizes.size());
    for (const std::int64_t size : network.sizes)
        widths.push_back(std::log2(static_cast<double>(size)));
    return widths;
}

double widthOf(const Labels& labels, const std::vector<double>& labelWidths)
{
    double sum = 0;
    for (const Label label : labels)
        sum += labelWidths[label];
    return sum;
}

double logSum(const std::vector<double>& terms)
{
    const double largest = std::ranges::max(terms);
    double sum = 0;
    for (const double term : terms)
        sum += std::exp2(term - largest);
    return largest + std::log2(sum);
}

TreeCosts::TreeCosts(const Network& network, const Merges& merges, const std::vector<Labels>& labels)
{
    const std::vector<double> widthsOfLabels = labelWidths(network);
    std::vector<int> lastSeenAt(network.sizes.size(), -1);
    int node = network.inputCount();
    for (const auto& operands : merges) {
        double cost = 0;
        for (const int operand : operands) {
            for (const Label label : labels[operand]) {
                cost += lastSeenAt[label] == node ? 0 : widthsOfLabels[label];
                lastSeenAt[label] = node;
            }
        }
        costs.push_back(cost);
        widths.push_back(widthOf(labels[node++], widthsOfLabels));
    }
}

std::vector<double> TreeCosts::weighted(const Criteria& criteria) const
{
    std::vector<double> totals = costs;
    for (std::size_t merge = 0; merge < totals.size() && criteria.elementCost > 0; ++merge) {
        totals[merge] += std::log2(1 + criteria.elementCost * std::exp2(widths[merge] - costs[merge]) +
                                   criteria.stepCost * std::exp2(-costs[merge]));
    }
    return totals;
}

Plan::Plan(const Network& network, Merges planMerges, Labels planSliced, const Criteria& criteria)
    : merges(std::move(planMerges)), sliced(std::move(planSliced))
{
    const TreeCosts steps(network, merges, nodeLabels(network, merges, sliced));
    cost = logSum(steps.weighted(criteria)) + widthOf(sliced, labelWidths(network));
    width = std::ranges::max(steps.widths);
}

} // namespace tensorbench::contraction
