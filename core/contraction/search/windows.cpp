// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/search/windows.h"

#include <algorithm>
#include <queue>
#include <tuple>

namespace tensorbench::contraction {

WindowedTree::WindowedTree(const Network& network, const Plan& plan, const Criteria& criteria)
    : m_network(network),
      m_criteria(criteria),
      m_nodes(network.inputs.size() + plan.merges.size()),
      m_localNodes(m_nodes.size(), -1),
      m_localLabels(network.sizes.size(), -1)
{
    std::vector<Labels> labels = nodeLabels(network, plan.merges, plan.sliced);
    const std::vector<double> costs = TreeCosts(network, plan.merges, labels).weighted(criteria);
    for (int node = 0; node < std::ssize(m_nodes); ++node) {
        m_nodes[node].labels = std::move(labels[node]);
        if (const int merge = node - network.inputCount(); merge >= 0) {
            m_nodes[node].operands = plan.merges[merge];
            m_nodes[node].cost = costs[merge];
            for (const int operand : plan.merges[merge])
                m_nodes[operand].parent = node;
        }
    }
}

/// Picks a step at random, with a bias to costly ones: the costliest of a random sample.
int WindowedTree::pickStep(Random& random) const
{
    const int inputs = m_network.inputCount();
    int best = inputs + random.below(inputs - 1);
    for (auto draws = static_cast<int>(random.logBetween(2, 2 * inputs)); draws > 0; --draws) {
        const int other = inputs + random.below(inputs - 1);
        best = m_nodes[other].cost > m_nodes[best].cost ? other : best;
    }
    return best;
}

/// Returns up to `count` connected steps, the one nearest to the root first.
std::vector<int> WindowedTree::growSteps(int count, Random& random) const
{
    const double noise = random.logBetween(1, 30);
    std::priority_queue<std::tuple<double, int, int>> frontier;
    frontier.emplace(0, pickStep(random), -1);
    std::vector<int> steps;
    while (!frontier.empty() && std::ssize(steps) < count) {
        const auto [priority, step, from] = frontier.top();
        frontier.pop();
        steps.push_back(step);
        if (step == m_nodes[steps.front()].parent)
            std::swap(steps.front(), steps.back());
        const Node& node = m_nodes[step];
        for (const int next : {node.operands[0], node.operands[1], node.parent}) {
            if (next >= m_network.inputCount() && next != from)
                frontier.emplace(m_nodes[next].cost + noise * random.gumbel(), next, step);
        }
    }
    return steps;
}

template <typename Predicate>
std::vector<int> WindowedTree::stepsUnder(int top, const Predicate& isInside) const
{
    std::vector<int> steps{top};
    for (std::size_t at = 0; at < steps.size(); ++at) {
        for (const int operand : m_nodes[steps[at]].operands) {
            if (isInside(operand))
                steps.push_back(operand);
        }
    }
    std::ranges::reverse(steps);
    return steps;
}

Window WindowedTree::open(int inputs, Random& random)
{
    std::vector<int> steps = growSteps(inputs - 1, random);
    for (const int step : steps)
        m_localNodes[step] = 0;
    steps = stepsUnder(steps.front(), [&](int node) { return m_localNodes[node] >= 0; });

    Window window;
    const auto localLabels = [&](int node) {
        Labels labels = m_nodes[node].labels;
        for (Label& label : labels) {
            if (m_localLabels[label] < 0) {
                m_localLabels[label] = window.network.labelCount();
                window.labels.push_back(label);
                window.network.sizes.push_back(m_network.sizes[label]);
            }
            label = m_localLabels[label];
        }
        return labels;
    };
    int nextStep = static_cast<int>(steps.size()) + 1;
    for (const int step : steps) {
        std::array<int, 2> operands = m_nodes[step].operands;
        for (int& operand : operands) {
            if (m_localNodes[operand] < 0) {
                m_localNodes[operand] = window.network.inputCount();
                window.nodes.push_back(operand);
                window.network.inputs.push_back(localLabels(operand));
            }
            operand = m_localNodes[operand];
        }
        window.merges.push_back(operands);
        m_localNodes[step] = nextStep++;
    }
    window.network.output = localLabels(steps.back());
    window.nodes.insert(window.nodes.end(), steps.begin(), steps.end());

    for (const int node : window.nodes)
        m_localNodes[node] = -1;
    for (const Label label : window.labels)
        m_localLabels[label] = -1;
    return window;
}

void WindowedTree::offer(const Window& window, const Merges& merges)
{
    std::vector<Labels> labels = nodeLabels(window.network, merges);
    const TreeCosts steps(window.network, merges, labels);
    const std::vector<double> costs = steps.weighted(m_criteria);
    const int inputs = window.network.inputCount();
    std::vector<double> presentCosts;
    for (std::size_t local = inputs; local < window.nodes.size(); ++local)
        presentCosts.push_back(m_nodes[window.nodes[local]].cost);
    if (logSum(costs) > logSum(presentCosts) + 1e-12 ||
        std::ranges::max(steps.widths) > m_criteria.maxWidth + widthTolerance)
        return;

    for (int merge = 0; merge < std::ssize(merges); ++merge) {
        const int step = window.nodes[inputs + merge];
        Node& node = m_nodes[step];
        node.cost = costs[merge];
        node.operands = {window.nodes[merges[merge][0]], window.nodes[merges[merge][1]]};
        for (const int operand : node.operands)
            m_nodes[operand].parent = step;
        node.labels = std::move(labels[inputs + merge]);
        for (Label& label : node.labels)
            label = window.labels[label];
    }
}

Merges WindowedTree::merges() const
{
    const int inputs = m_network.inputCount();
    std::vector<int> renumbered(m_nodes.size());
    const auto numberOf = [&](int node) { return node < inputs ? node : renumbered[node]; };
    Merges merges;
    for (const int step : stepsUnder(2 * inputs - 2, [&](int node) { return node >= inputs; })) {
        renumbered[step] = inputs + static_cast<int>(merges.size());
        merges.push_back({numberOf(m_nodes[step].operands[0]), numberOf(m_nodes[step].operands[1])});
    }
    return merges;
}

} // namespace tensorbench::contraction
