// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/search/greedy.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <tuple>

namespace tensorbench::contraction {
namespace {

/// A label that very many tensors share would otherwise make a quadratic number of pairs.
constexpr int mostPartnersPerLabel = 16;
/// A queued pair takes as much memory as this many axes.
constexpr std::size_t axesPerPair = 4;

/// Scores a contraction from log2 sizes. The lowest score goes first, and a pair without one is skipped.
using PairScore = std::function<std::optional<double>(double left, double right, double result)>;

/// A network that is contracted pair by pair.
class Agglomeration {
public:
    explicit Agglomeration(const Network& network)
        : m_labels(nodeLabels(network, {})), m_holders(network.sizes.size()), m_uses(network.sizes.size())
    {
        for (const std::int64_t size : network.sizes)
            m_labelWidths.push_back(std::log2(static_cast<double>(size)));
        for (const Label label : network.output)
            ++m_uses[label];
        for (Labels& labels : m_labels) {
            std::ranges::sort(labels);
            m_widths.push_back(width(labels));
            for (const Label label : labels)
                ++m_uses[label];
        }
        m_isSpent.resize(2 * m_labels.size());
    }

    void contractNeighbours(const PairScore& score)
    {
        for (int node = 0; node < nodeCount(); ++node)
            offerPairs(node, score);
        while (!m_pairs.empty()) {
            const auto [rating, left, right] = m_pairs.top();
            m_pairs.pop();
            if (!m_isSpent[left] && !m_isSpent[right])
                offerPairs(contract(left, right), score);
        }
    }

    /// Joins the parts that share no label, the smallest first.
    void contractTheRest()
    {
        using Part = std::pair<double, int>;
        std::priority_queue<Part, std::vector<Part>, std::greater<>> parts;
        for (const int node : remainingNodes())
            parts.emplace(m_widths[node], node);
        while (parts.size() > 1) {
            const int left = parts.top().second;
            parts.pop();
            const int node = contract(left, parts.top().second);
            parts.pop();
            parts.emplace(m_widths[node], node);
        }
    }

    std::vector<int> remainingNodes() const
    {
        std::vector<int> nodes;
        for (int node = 0; node < nodeCount(); ++node) {
            if (!m_isSpent[node])
                nodes.push_back(node);
        }
        return nodes;
    }
    const Labels& labels(int node) const { return m_labels[node]; }
    const Merges& merges() const { return m_merges; }

private:
    using Pair = std::tuple<double, int, int>;

    int nodeCount() const { return static_cast<int>(m_labels.size()); }

    double width(const Labels& labels) const
    {
        double sum = 0;
        for (const Label label : labels)
            sum += m_labelWidths[label];
        return sum;
    }

    Labels resultOf(int left, int right) const
    {
        Labels both;
        std::ranges::merge(m_labels[left], m_labels[right], std::back_inserter(both));
        Labels result;
        for (std::size_t at = 0; at < both.size();) {
            const int uses = at + 1 < both.size() && both[at + 1] == both[at] ? 2 : 1;
            if (uses < m_uses[both[at]])
                result.push_back(both[at]);
            at += uses;
        }
        return result;
    }

    /// `node` must be the most recently added tensor for each of its labels.
    double resultWidth(int partner, int node) const
    {
        double sum = m_widths[node];
        for (const Label label : m_labels[partner]) {
            if (m_holders[label].back() != node)
                sum += m_labelWidths[label];
            else if (m_uses[label] == 2)
                sum -= m_labelWidths[label];
        }
        return sum;
    }

    int contract(int left, int right)
    {
        m_labels.push_back(resultOf(left, right));
        checkIntermediateAxes(m_axesSeen += m_labels.back().size());
        m_widths.push_back(width(m_labels.back()));
        for (const Label label : m_labels.back())
            ++m_uses[label];
        for (const int operand : {left, right}) {
            for (const Label label : m_labels[operand])
                --m_uses[label];
            m_labels[operand] = Labels();
            m_isSpent[operand] = true;
        }
        m_merges.push_back({left, right});
        return nodeCount() - 1;
    }

    void offerPairs(int node, const PairScore& score)
    {
        std::vector<int> partners;
        for (const Label label : m_labels[node]) {
            std::vector<int>& holders = m_holders[label];
            const auto recent =
                holders.end() - std::min<std::ptrdiff_t>(std::ssize(holders), mostPartnersPerLabel);
            const auto end =
                std::remove_if(recent, holders.end(), [&](int other) { return m_isSpent[other]; });
            partners.insert(partners.end(), recent, end);
            holders.erase(end, holders.end());
            holders.push_back(node);
        }
        std::ranges::sort(partners);
        partners.erase(std::unique(partners.begin(), partners.end()), partners.end());
        for (const int partner : partners) {
            checkIntermediateAxes(m_axesSeen += m_labels[partner].size() + axesPerPair);
            if (const auto rating = score(m_widths[partner], m_widths[node], resultWidth(partner, node)))
                m_pairs.emplace(*rating, partner, node);
        }
    }

    std::vector<Labels> m_labels;
    std::vector<double> m_widths;
    std::vector<bool> m_isSpent;
    std::vector<double> m_labelWidths;
    std::vector<std::vector<int>> m_holders;
    std::vector<int> m_uses; ///< How often the remaining tensors and the output use each label.
    std::priority_queue<Pair, std::vector<Pair>, std::greater<>> m_pairs;
    Merges m_merges;
    std::size_t m_axesSeen = 0; ///< Counts the axes of results and scored pairs, for the limit.
};

/// The signed logarithm of result - weight * (left + right), for sizes that need not fit a double.
double logGrowth(double left, double right, double result, double weight)
{
    const double top = std::max({left, right, result});
    const double growth = std::exp2(result - top) - weight * (std::exp2(left - top) + std::exp2(right - top));
    return std::copysign(top + std::log2(std::abs(growth) + std::exp2(-std::min(top, 1000.0))), growth);
}

Merges contractAll(const Network& network, const PairScore& score)
{
    Agglomeration parts(network);
    parts.contractNeighbours(score);
    parts.contractTheRest();
    return parts.merges();
}

} // namespace

Merges greedyMerges(const Network& network)
{
    return contractAll(
        network, [](double left, double right, double result) { return logGrowth(left, right, result, 1); });
}

Merges randomGreedyMerges(const Network& network, Random& random)
{
    const double weight = random.logBetween(0.1, 16);
    const double noise = random.logBetween(0.003, 0.5);
    return contractAll(network, [&](double left, double right, double result) {
        return logGrowth(left, right, result, weight) - noise * random.gumbel();
    });
}

Merges Simplification::expand(const Merges& rest) const
{
    const int inputs = network.inputCount();
    const int shift = 2 * static_cast<int>(merges.size());
    const auto original = [&](int node) { return node < inputs ? nodes[node] : node + shift; };
    Merges all = merges;
    for (const auto& [left, right] : rest)
        all.push_back({original(left), original(right)});
    return all;
}

Simplification simplify(const Network& network, double maxWidth)
{
    Agglomeration parts(network);
    parts.contractNeighbours([&](double left, double right, double result) -> std::optional<double> {
        if (result > std::min(std::max(left, right), maxWidth) + 1e-9)
            return std::nullopt;
        return left + right + result;
    });
    Simplification simpler{{{}, network.output, network.sizes}, parts.merges(), parts.remainingNodes()};
    for (const int node : simpler.nodes)
        simpler.network.inputs.push_back(parts.labels(node));
    return simpler;
}

} // namespace tensorbench::contraction
