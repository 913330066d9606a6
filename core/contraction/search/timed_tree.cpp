// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/search/timed_tree.h"

#include "core/contraction/layout.h"

#include <algorithm>
#include <utility>

namespace tensorbench::contraction {
namespace {

constexpr double cacheLineBytes = 64;
/// Strides are mostly powers of two, so the lines of a transpose compete for one set of the cache.
constexpr double linesPerCacheSet = 16;
/// malloc maps new pages for every block of this size, and for a growing share of smaller ones.
constexpr double freshBlockBytes = 32 << 20;
/// A smaller transpose takes less than its call, whatever its order.
constexpr double smallestTimedCopy = 256;
/// A rotation that loses more than this share of the time is not followed further up the tree.
constexpr double largestLayoutGain = 0.1;

bool isJoined(const Labels& whole, const Labels& first, const Labels& second, const Labels& third)
{
    auto next = whole.begin();
    for (const Labels* part : {&first, &second, &third}) {
        if (!std::equal(part->begin(), part->end(), next))
            return false;
        next += std::ssize(*part);
    }
    return true;
}

} // namespace

TimedTree::TimedTree(const Network& network, const Merges& merges, const Labels& sliced, const Rates& rates)
    : m_rates(rates),
      m_inputs(network.inputCount()),
      m_sizes(network.sizes.begin(), network.sizes.end()),
      m_nodes(m_inputs + merges.size()),
      m_parents(m_nodes.size(), -1),
      m_places(m_sizes.size()),
      m_strides(m_sizes.size())
{
    std::vector<Labels> labels = nodeLabels(network, merges, sliced);
    for (int node = 0; node < std::ssize(m_nodes); ++node) {
        m_nodes[node].axes = storedAxes(std::move(labels[node]), network);
        m_nodes[node].size = sizeOf(m_nodes[node].axes);
        m_nodes[node].firstInput = node;
        if (node >= m_inputs) {
            m_nodes[node].operands = merges[node - m_inputs];
            adopt(node);
            layOut(node);
            m_seconds += m_nodes[node].seconds;
        }
    }
}

double TimedTree::sizeOf(const Labels& labels) const
{
    double size = 1;
    for (const Label label : labels)
        size *= m_sizes[label];
    return size;
}

double TimedTree::freshSeconds(double elements) const
{
    return elements * m_rates.freshElement * std::min(1.0, elements * m_rates.elementBytes / freshBlockBytes);
}

/// The time to bring an operand into the order batch, `first`, `second`. PyTorch loops over the result's
/// axes, joins those that are neighbours in the source too, and makes a call for the two innermost.
double TimedTree::copySeconds(const Node& operand, const Labels& first, const Labels& second)
{
    if (operand.size < smallestTimedCopy || isJoined(operand.axes, m_batch, first, second) ||
        isJoined(operand.axes, m_batch, second, first))
        return 0;
    double stride = 1;
    for (auto label = operand.axes.rbegin(); label != operand.axes.rend(); stride *= m_sizes[*label++])
        m_strides[*label] = stride;

    const double lineElements = std::max(1.0, cacheLineBytes / m_rates.elementBytes);
    int loops = 0;
    double nextStride = 0;
    std::array<double, 2> loopSizes{1, 1};
    double lines = 1;
    double usedOfLine = 1;
    for (const Labels* group : {&second, &first, &std::as_const(m_batch)}) {
        for (std::size_t at = group->size(); at-- > 0;) {
            const double size = m_sizes[(*group)[at]];
            const double sourceStride = m_strides[(*group)[at]];
            loops += sourceStride != nextStride ? 1 : 0;
            nextStride = sourceStride * size;
            if (loops <= 2)
                loopSizes[loops - 1] *= size;
            if (lines <= linesPerCacheSet) {
                const double withinLine = std::clamp(lineElements / sourceStride, 1.0, size);
                usedOfLine *= withinLine;
                lines *= size / withinLine;
            } else if (loops > 2) {
                break;
            }
        }
    }
    const double loop = m_rates.copyLoop * (1 / loopSizes[1] + 0.06) / loopSizes[0];
    const double fetch = m_rates.cacheLine / std::min(usedOfLine, lineElements);
    return operand.size * (m_rates.element / 2 + loop + fetch) + freshSeconds(operand.size);
}

/// Orders a step's operands and axes, and times it. Its present axes say which labels it keeps.
void TimedTree::layOut(int step)
{
    Node& node = m_nodes[step];
    const auto rank = [&](int operand) {
        return std::pair(m_nodes[operand].inputs, -m_nodes[operand].firstInput);
    };
    if (rank(node.operands[0]) < rank(node.operands[1]))
        std::swap(node.operands[0], node.operands[1]);
    const Node& left = m_nodes[node.operands[0]];
    const Node& right = m_nodes[node.operands[1]];
    node.inputs = left.inputs + right.inputs;
    node.firstInput = std::min(left.firstInput, right.firstInput);

    enum Place : unsigned char { Nowhere, OnTheRight, InTheResult };
    for (Labels* group : {&m_batch, &m_left, &m_summed, &m_right})
        group->clear();
    for (const Label label : right.axes)
        m_places[label] = OnTheRight;
    for (const Label label : node.axes)
        m_places[label] |= InTheResult;
    for (const Label label : left.axes) {
        const unsigned char place = std::exchange(m_places[label], Nowhere);
        (place == OnTheRight ? m_summed : place == InTheResult ? m_left : m_batch).push_back(label);
    }
    for (const Label label : right.axes) {
        if (std::exchange(m_places[label], Nowhere) != Nowhere)
            m_right.push_back(label);
    }
    std::ranges::copy(m_right,
                      std::ranges::copy(m_left, std::ranges::copy(m_batch, node.axes.begin()).out).out);

    const double matrices = sizeOf(m_batch);
    const double multiplyAdds = node.size * sizeOf(m_summed);
    // Each matrix of a batch has a fixed cost. Tiny ones go through a plain loop instead.
    const double batchLoops = std::min(multiplyAdds / 13, 8 * matrices);
    node.seconds = m_rates.call + multiplyAdds * m_rates.multiplyAdd + batchLoops * m_rates.copyLoop +
                   (left.size + right.size + node.size) * m_rates.element + freshSeconds(node.size) +
                   copySeconds(left, m_left, m_summed) + copySeconds(right, m_summed, m_right);
}

void TimedTree::adopt(int step)
{
    for (const int operand : m_nodes[step].operands)
        m_parents[operand] = step;
}

void TimedTree::remember(int step)
{
    if (m_undoCount == m_undo.size())
        m_undo.emplace_back();
    m_undo[m_undoCount].first = step;
    m_undo[m_undoCount++].second = m_nodes[step];
}

/// Any step but the last, with a bias to those that feed a slow one.
int TimedTree::pickStep(Random& random) const
{
    int best = m_inputs + random.below(m_inputs - 2);
    for (int draws = (1 << random.below(6)) - 1; draws > 0; --draws) {
        const int other = m_inputs + random.below(m_inputs - 2);
        best = m_nodes[m_parents[other]].seconds > m_nodes[m_parents[best]].seconds ? other : best;
    }
    return best;
}

int TimedTree::rotate(double temperature, double maxSize, Random& random)
{
    if (m_inputs < 3)
        return 1;
    const int lower = pickStep(random);
    const int upper = m_parents[lower];
    Node& inner = m_nodes[lower];
    Node& outer = m_nodes[upper];
    const double allowed = -temperature * std::log(random.uniform()) * (inner.seconds + outer.seconds);
    m_undoCount = 0;
    remember(lower);
    remember(upper);
    int& raised = inner.operands[random.below(2)];
    int& lowered = outer.operands[outer.operands[0] == lower ? 1 : 0];
    std::swap(raised, lowered);

    // The inner step keeps the labels that the outer one's result or other operand has.
    for (const Node* user : {&outer, &m_nodes[lowered]}) {
        for (const Label label : user->axes)
            m_places[label] = 1;
    }
    inner.axes.clear();
    for (const int operand : inner.operands) {
        for (const Label label : m_nodes[operand].axes) {
            if (std::exchange(m_places[label], 0) != 0)
                inner.axes.push_back(label);
        }
    }
    for (const Node* user : {&outer, &m_nodes[lowered]}) {
        for (const Label label : user->axes)
            m_places[label] = 0;
    }
    inner.size = sizeOf(inner.axes);

    double change = inner.size > maxSize ? unlimited : 0;
    const double hopeless = allowed + std::min(largestLayoutGain * m_seconds, 4 * allowed + outer.seconds);
    std::size_t done = 0;
    for (int step = lower; step >= 0 && change <= hopeless; step = m_parents[step], ++done) {
        if (done == m_undoCount)
            remember(step);
        layOut(step);
        const Node& before = m_undo[done].second;
        change += m_nodes[step].seconds - before.seconds;
        if (step != lower && m_nodes[step].axes == before.axes)
            break;
    }
    if (change <= allowed) {
        m_seconds += change;
        adopt(lower);
        adopt(upper);
    } else {
        for (std::size_t at = 0; at < m_undoCount; ++at)
            std::swap(m_nodes[m_undo[at].first], m_undo[at].second);
    }
    return static_cast<int>(done) + 1;
}

Merges TimedTree::merges() const
{
    // Steps are numbered downwards as they are found from the root, so operands come first.
    const int root = 2 * m_inputs - 2;
    Merges merges(m_inputs - 1);
    std::vector<int> found{root};
    for (int at = 0; at < std::ssize(found); ++at) {
        for (const int side : {0, 1}) {
            const int operand = m_nodes[found[at]].operands[side];
            merges[m_inputs - 2 - at][side] =
                operand < m_inputs ? operand : root - static_cast<int>(found.size());
            if (operand >= m_inputs)
                found.push_back(operand);
        }
    }
    return merges;
}

} // namespace tensorbench::contraction
