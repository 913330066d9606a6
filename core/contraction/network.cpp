// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/network.h"

#include "core/base/errors.h"
#include "core/contraction/tree_limits.h"

#include <algorithm>
#include <cmath>

namespace tensorbench::contraction {
namespace {

/// Collects labels in first-seen order, and tells which of them also appear elsewhere.
class LabelTally {
public:
    LabelTally(const Network& network, const Labels& removed)
        : m_appearances(network.sizes.size()), m_seen(network.sizes.size())
    {
        for (const Labels& input : network.inputs) {
            for (const Label label : input)
                ++m_appearances[label];
        }
        for (const Label label : network.output)
            ++m_appearances[label];
        for (const Label label : removed)
            m_appearances[label] = 0;
    }

    void add(Label label, int times)
    {
        if (m_seen[label] == 0)
            m_order.push_back(label);
        m_seen[label] += times;
    }

    /// Returns the labels that also appear elsewhere, and how often each was seen. Then clears the tally.
    void takeOpen(Labels& labels, std::vector<int>& times)
    {
        labels.reserve(m_order.size());
        times.reserve(m_order.size());
        for (const Label label : m_order) {
            if (m_seen[label] < m_appearances[label]) {
                labels.push_back(label);
                times.push_back(m_seen[label]);
            }
            m_seen[label] = 0;
        }
        m_order.clear();
    }

private:
    std::vector<int> m_appearances;
    std::vector<int> m_seen;
    Labels m_order;
};

template <typename Steps>
std::vector<Labels> labelsOfNodes(const Network& network, const Steps& merges, const Labels& removed)
{
    LabelTally tally(network, removed);
    std::vector<Labels> labels(network.inputs.size() + merges.size());
    std::vector<std::vector<int>> times(labels.size());
    std::size_t node = 0;
    for (const Labels& input : network.inputs) {
        for (const Label label : input)
            tally.add(label, 1);
        tally.takeOpen(labels[node], times[node]);
        ++node;
    }
    std::size_t axes = 0;
    for (const auto& operands : merges) {
        for (const int operand : operands) {
            for (std::size_t axis = 0; axis < labels[operand].size(); ++axis)
                tally.add(labels[operand][axis], times[operand][axis]);
            times[operand] = std::vector<int>();
        }
        tally.takeOpen(labels[node], times[node]);
        axes += labels[node++].size();
        checkIntermediateAxes(axes);
    }
    return labels;
}

} // namespace

std::vector<Labels> nodeLabels(const Network& network, const Merges& merges, const Labels& removed)
{
    return labelsOfNodes(network, merges, removed);
}

std::vector<Labels> stepLabels(const Network& network, const SsaPath& path, const Labels& removed)
{
    return labelsOfNodes(network, path, removed);
}

void checkIntermediateAxes(std::size_t count)
{
    if (count > limits::intermediateAxes)
        throw TreeTooLarge(
            fmt::format("The intermediate tensors pass the limit of {} axes in all. Use a better "
                        "path or a smaller network.",
                        limits::intermediateAxes));
}

std::vector<double> boundingWidths(const Network& network)
{
    std::vector<double> widths;
    widths.reserve(network.sizes.size());
    for (const std::int64_t size : network.sizes)
        widths.push_back(std::max(1.0, std::log2(static_cast<double>(size))));
    return widths;
}

double checkedWidth(const Labels& labels, const std::vector<double>& widths, std::string_view subject)
{
    double width = 0;
    for (const Label label : labels)
        width += widths[label];
    if (width > limits::treeWidth)
        throw TreeTooLarge(
            fmt::format("{0} passes the limit of {1} axes or 2^{1} elements.", subject, limits::treeWidth));
    return width;
}

Labels slicedLabels(const std::vector<Slice>& slices)
{
    Labels labels;
    for (const Slice& slice : slices)
        labels.push_back(slice.label);
    return labels;
}

Labels loopedLabels(const Tree& tree)
{
    Labels labels;
    for (const Slice& slice : tree.slices) {
        if (!slice.projection)
            labels.push_back(slice.label);
    }
    return labels;
}

Tree withSlices(Tree tree, const Labels& looped)
{
    std::erase_if(tree.slices, [](const Slice& slice) { return !slice.projection; });
    for (const Label label : looped)
        tree.slices.push_back({label});
    return tree;
}

Network projected(const Tree& tree)
{
    Network network = tree.network;
    for (const Slice& slice : tree.slices) {
        if (slice.projection)
            network.sizes[slice.label] = 1;
    }
    return network;
}

Merges oriented(Merges merges)
{
    struct Subtree {
        int inputs = 1;
        int first = 0;
    };
    std::vector<Subtree> subtrees;
    subtrees.reserve(2 * merges.size() + 1);
    for (int input = 0; input <= std::ssize(merges); ++input)
        subtrees.push_back({1, input});
    for (auto& [left, right] : merges) {
        const Subtree a = subtrees[left];
        const Subtree b = subtrees[right];
        if (b.inputs > a.inputs || (b.inputs == a.inputs && b.first < a.first))
            std::swap(left, right);
        subtrees.push_back({a.inputs + b.inputs, std::min(a.first, b.first)});
    }
    return merges;
}

std::vector<int> executionOrder(const Merges& merges)
{
    const int inputs = static_cast<int>(merges.size()) + 1;
    std::vector<int> order;
    std::vector<int> pending{2 * inputs - 2};
    while (!pending.empty()) {
        const int merge = pending.back() - inputs;
        pending.pop_back();
        if (merge >= 0) {
            order.push_back(merge);
            pending.insert(pending.end(), merges[merge].begin(), merges[merge].end());
        }
    }
    std::ranges::reverse(order);
    return order;
}

} // namespace tensorbench::contraction
