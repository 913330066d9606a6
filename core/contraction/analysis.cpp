// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/analysis.h"

#include "core/base/errors.h"
#include "core/contraction/layout.h"
#include "core/contraction/tree_limits.h"

#include <algorithm>
#include <numeric>

namespace tensorbench::contraction {
namespace {

/// Gives a node the axis order that its file prescribes, if that is an order of the same axes.
void applyPrescribedOrder(const Tree& tree, int node, Labels& axes)
{
    const auto found = tree.axisOrders.find(node);
    if (found == tree.axisOrders.end() || found->second == axes)
        return;
    Labels prescribed = found->second;
    Labels derived = axes;
    std::ranges::sort(prescribed);
    std::ranges::sort(derived);
    if (prescribed == derived)
        axes = found->second;
}

void checkWidths(const Tree& tree, const std::vector<Labels>& axes)
{
    const std::vector<double> widths = boundingWidths(tree.network);
    checkedWidth(slicedLabels(tree.slices), widths, "The product of the sliced indices");
    double widest = 0;
    for (const Labels& input : tree.network.inputs)
        widest = std::max(widest, checkedWidth(input, widths, "A tensor"));
    for (const Labels& node : axes)
        widest = std::max(widest, checkedWidth(node, widths, "An intermediate tensor"));
    if (widest * static_cast<double>(tree.merges.size()) > limits::stepsTimesWidth)
        throw TreeTooLarge(
            fmt::format("The tree's {} steps, times its width of {:.0f}, pass the limit of {:.0f}. "
                        "Use a better path or a smaller network.",
                        tree.merges.size(), widest, limits::stepsTimesWidth));
}

/// Orders a node's axes like its operands' axes, unless the file gives an order. The root follows the output.
std::vector<Labels> orderedAxes(const Tree& tree)
{
    const Network& network = tree.network;
    std::vector<Labels> axes = nodeLabels(network, tree.merges, slicedLabels(tree.slices));
    checkWidths(tree, axes);
    std::vector<bool> isUnplaced(network.sizes.size());
    for (int node = 0; node < std::ssize(axes); ++node) {
        Labels sequence;
        if (node + 1 == std::ssize(axes)) {
            sequence = network.output;
        } else if (node >= network.inputCount()) {
            for (const int operand : tree.merges[node - network.inputCount()])
                sequence.insert(sequence.end(), axes[operand].begin(), axes[operand].end());
        } else {
            sequence = axes[node];
        }
        for (const Label label : axes[node])
            isUnplaced[label] = true;
        axes[node].clear();
        for (const Label label : sequence) {
            if (isUnplaced[label])
                axes[node].push_back(label);
            isUnplaced[label] = false;
        }
        applyPrescribedOrder(tree, node, axes[node]);
    }
    return axes;
}

int countPreprocessed(const Tree& tree, const std::vector<Labels>& axes)
{
    if (tree.merges.empty())
        return 1;
    std::vector<bool> isSliced(tree.network.sizes.size());
    for (const Slice& slice : tree.slices)
        isSliced[slice.label] = true;
    int count = 0;
    for (int input = 0; input < tree.network.inputCount(); ++input) {
        const auto rank =
            std::ranges::count_if(tree.network.inputs[input], [&](Label label) { return !isSliced[label]; });
        count += rank > std::ssize(axes[input]) ? 1 : 0;
    }
    return count;
}

std::vector<ShapeTotal> groupByShape(std::vector<Step>& steps)
{
    const auto precedes = [](const MatmulShape* a, const MatmulShape* b) {
        return std::tie(a->m, a->n, a->k, a->batch) < std::tie(b->m, b->n, b->k, b->batch);
    };
    std::map<const MatmulShape*, std::size_t, decltype(precedes)> positions;
    std::vector<ShapeTotal> totals;
    for (Step& step : steps) {
        const auto [position, isNew] = positions.try_emplace(&step.shape, totals.size());
        if (isNew)
            totals.push_back({step.shape});
        step.shapeNumber = position->second;
        ShapeTotal& total = totals[step.shapeNumber];
        ++total.count;
        total.flops += step.flops;
        total.written += step.outputSize;
    }
    return totals;
}

} // namespace

Analysis::Analysis(const Tree& tree) : axes(orderedAxes(tree)), preprocessed(countPreprocessed(tree, axes))
{
    const std::vector<std::int64_t>& sizes = tree.network.sizes;
    for (const Slice& slice : tree.slices)
        slices *= slice.projection ? 1 : sizes[slice.label];
    AxisSorter sorter(tree.network);
    steps.reserve(tree.merges.size());
    for (const int merge : executionOrder(tree.merges)) {
        Step step{preprocessed + static_cast<int>(steps.size()), tree.network.inputCount() + merge,
                  tree.merges[merge]};
        const AxisRoles& roles = sorter.sort(axes[step.operands[0]], axes[step.operands[1]], axes[step.node]);
        step.shape = {sizeOf(roles.batch, sizes), sizeOf(roles.left, sizes), sizeOf(roles.summed, sizes),
                      sizeOf(roles.right, sizes)};
        step.outputSize = step.shape.batch * step.shape.m * step.shape.n;
        step.flops = step.outputSize * step.shape.k;
        flops += step.flops;
        written += step.outputSize;
        largestOutput = std::max(largestOutput, step.outputSize);
        steps.push_back(std::move(step));
    }
    shapes = groupByShape(steps);
}

std::vector<ShapeTotal> Analysis::matmulShapes() const
{
    std::vector<ShapeTotal> totals = shapes;
    std::erase_if(totals, [](const ShapeTotal& total) { return total.shape.k == 1; });
    return totals;
}

} // namespace tensorbench::contraction
