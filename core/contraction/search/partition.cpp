// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/search/partition.h"

#include <algorithm>
#include <numeric>
#include <queue>
#include <utility>

namespace tensorbench::contraction {
namespace {

/// Some tensors of a network as vertices, and the labels that join them as weighted edges.
struct Hypergraph {
    std::vector<int> tensors;
    std::vector<std::vector<int>> edgesAt;
    std::vector<std::vector<int>> pins;
    std::vector<double> weights;

    int size() const { return static_cast<int>(tensors.size()); }
    void addEdge(std::vector<int> vertices, double weight)
    {
        if (vertices.size() < 2 || weight == 0)
            return;
        for (const int vertex : vertices)
            edgesAt[vertex].push_back(static_cast<int>(pins.size()));
        pins.push_back(std::move(vertices));
        weights.push_back(weight);
    }
};

Hypergraph hypergraphOf(const Network& network)
{
    Hypergraph graph;
    std::vector<std::vector<int>> holders(network.sizes.size());
    for (const Labels& labels : nodeLabels(network, {})) {
        for (const Label label : labels)
            holders[label].push_back(graph.size());
        graph.tensors.push_back(graph.size());
    }
    graph.edgesAt.resize(graph.tensors.size());
    for (Label label = 0; label < network.labelCount(); ++label)
        graph.addEdge(std::move(holders[label]), std::log2(static_cast<double>(network.sizes[label])));
    return graph;
}

Hypergraph partOf(const Hypergraph& graph, const std::vector<char>& sides, int side)
{
    Hypergraph part;
    std::vector<int> renumbered(sides.size());
    for (int vertex = 0; vertex < graph.size(); ++vertex) {
        renumbered[vertex] = part.size();
        if (sides[vertex] == side)
            part.tensors.push_back(graph.tensors[vertex]);
    }
    part.edgesAt.resize(part.tensors.size());
    for (std::size_t edge = 0; edge < graph.pins.size(); ++edge) {
        std::vector<int> pins;
        for (const int vertex : graph.pins[edge]) {
            if (sides[vertex] == side)
                pins.push_back(renumbered[vertex]);
        }
        part.addEdge(std::move(pins), graph.weights[edge]);
    }
    return part;
}

/// Sorts the vertices by random values that were smoothed by diffusion. This approximates the Laplacian's
/// lowest eigenvectors, so more rounds give an order closer to the network's longest axis.
std::vector<int> smoothOrder(const Hypergraph& graph, int rounds, Random& random)
{
    std::vector<double> field(graph.tensors.size());
    std::ranges::generate(field, [&] { return random.uniform() - 0.5; });
    std::vector<double> sums(graph.pins.size());
    std::vector<double> pulls(graph.pins.size());
    std::vector<double> shares(field.size());
    for (std::size_t edge = 0; edge < pulls.size(); ++edge) {
        const auto pins = static_cast<double>(graph.pins[edge].size());
        pulls[edge] = graph.weights[edge] / (pins * (pins - 1));
        for (const int vertex : graph.pins[edge])
            shares[vertex] += pulls[edge] * pins;
    }
    std::vector<double> previous = field;
    const double momentum = 1 - 16.0 / (rounds + 16); // Speeds the diffusion up.
    for (int round = 0; round < rounds; ++round) {
        for (std::size_t edge = 0; edge < sums.size(); ++edge) {
            double sum = 0;
            for (const int vertex : graph.pins[edge])
                sum += field[vertex];
            sums[edge] = sum * pulls[edge];
        }
        for (int vertex = 0; vertex < graph.size(); ++vertex) {
            if (shares[vertex] == 0)
                continue;
            double sum = 0;
            for (const int edge : graph.edgesAt[vertex])
                sum += sums[edge];
            const double next = sum / shares[vertex] + momentum * (field[vertex] - previous[vertex]);
            previous[vertex] = std::exchange(field[vertex], next);
        }
    }
    std::vector<int> order(field.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int vertex) { return field[vertex]; });
    return order;
}

/// A cut in two, improved by Fiduccia-Mattheyses passes.
class Bisection {
public:
    Bisection(const Hypergraph& graph, const std::vector<int>& order, int firstSize)
        : m_graph(graph), m_sides(order.size()), m_bonuses(order.size()), m_pinCounts(graph.pins.size())
    {
        for (int rank = 0; rank < graph.size(); ++rank) {
            const bool side = rank >= firstSize;
            m_sides[order[rank]] = static_cast<char>(side);
            ++m_sizes[side];
            for (const int edge : graph.edgesAt[order[rank]])
                ++m_pinCounts[edge][side];
        }
    }

    /// Moves vertices one at a time, even when the cut gets worse, and keeps the best cut seen. Returns false
    /// if there was no improvement.
    bool improve(int smallestSide, Random& random)
    {
        offerAll(random);
        std::vector<int> unprofitable;
        double gained = 0;
        double best = 0;
        while (std::ssize(unprofitable) < 20 + m_graph.size() / 4) {
            const int vertex = takeBest(smallestSide);
            if (vertex < 0)
                break;
            gained += gain(vertex);
            moveAndLock(vertex, random);
            unprofitable.push_back(vertex);
            if (gained > best + 1e-9) {
                best = gained;
                unprofitable.clear();
            }
        }
        for (const int vertex : unprofitable)
            move(vertex);
        return best > 0;
    }

    /// Empties the second side, always taking the vertex whose gain plus bonus is highest.
    std::vector<int> drain(std::vector<double> bonuses, Random& random)
    {
        m_bonuses = std::move(bonuses);
        offerAll(random);
        std::vector<int> order;
        for (int vertex = takeBest(0); vertex >= 0; vertex = takeBest(0)) {
            moveAndLock(vertex, random);
            order.push_back(vertex);
        }
        return order;
    }

    const std::vector<char>& sides() const { return m_sides; }

private:
    struct Offer {
        double gain;
        std::uint32_t tieBreak;
        int vertex;
        auto operator<=>(const Offer&) const = default;
    };

    int sideOf(int vertex) const { return m_sides[vertex] != 0 ? 1 : 0; }

    double gain(int vertex) const
    {
        const int side = sideOf(vertex);
        double sum = m_bonuses[vertex];
        for (const int edge : m_graph.edgesAt[vertex]) {
            const auto& counts = m_pinCounts[edge];
            sum += m_graph.weights[edge] * (int{counts[side] == 1} - int{counts[1 - side] == 0});
        }
        return sum;
    }

    void offer(int vertex, Random& random)
    {
        if (!m_isLocked[vertex])
            m_queues[sideOf(vertex)].push({gain(vertex), static_cast<std::uint32_t>(random()), vertex});
    }

    void offerAll(Random& random)
    {
        m_isLocked.assign(m_sides.size(), false);
        m_queues = {};
        for (int vertex = 0; vertex < m_graph.size(); ++vertex)
            offer(vertex, random);
    }

    void moveAndLock(int moved, Random& random)
    {
        m_isLocked[moved] = true;
        move(moved);
        const int side = sideOf(moved);
        for (const int edge : m_graph.edgesAt[moved]) {
            if (m_pinCounts[edge][side] > 2 && m_pinCounts[edge][1 - side] > 1)
                continue;
            for (const int vertex : m_graph.pins[edge])
                offer(vertex, random);
        }
    }

    int takeBest(int smallestSide)
    {
        std::priority_queue<Offer>* best = nullptr;
        for (const int side : {0, 1}) {
            auto& queue = m_queues[side];
            while (!queue.empty() &&
                   (m_isLocked[queue.top().vertex] || queue.top().gain != gain(queue.top().vertex)))
                queue.pop();
            if (!queue.empty() && m_sizes[side] > smallestSide && (!best || queue.top() > best->top()))
                best = &queue;
        }
        return best ? best->top().vertex : -1;
    }

    void move(int vertex)
    {
        const int from = sideOf(vertex);
        m_sides[vertex] = static_cast<char>(1 - from);
        --m_sizes[from];
        ++m_sizes[1 - from];
        for (const int edge : m_graph.edgesAt[vertex]) {
            --m_pinCounts[edge][from];
            ++m_pinCounts[edge][1 - from];
        }
    }

    const Hypergraph& m_graph;
    std::vector<char> m_sides;
    std::vector<double> m_bonuses;
    std::vector<std::array<int, 2>> m_pinCounts;
    std::array<int, 2> m_sizes{};
    std::vector<bool> m_isLocked;
    std::array<std::priority_queue<Offer>, 2> m_queues;
};

int diffusionRounds(const Hypergraph& graph, Random& random)
{
    return static_cast<int>(std::sqrt(graph.size()) * random.logBetween(1, 6));
}

struct RecursiveBisection {
    Random& random;
    int inputs = 0;
    double smallestShare = 0;
    Merges merges;

    /// Each part loses at least `smallestShare` of its tensors, so the depth is logarithmic.
    int contract(const Hypergraph& graph)
    {
        if (graph.size() == 1)
            return graph.tensors.front();
        const int smallest = std::max(1, static_cast<int>(smallestShare * graph.size()));
        const int firstSize = smallest + random.below(graph.size() - 2 * smallest + 1);
        Bisection cut(graph, smoothOrder(graph, diffusionRounds(graph, random), random), firstSize);
        for (int pass = 0; pass < 8 && cut.improve(smallest, random);)
            ++pass;
        const int left = contract(partOf(graph, cut.sides(), 0));
        const int right = contract(partOf(graph, cut.sides(), 1));
        merges.push_back({left, right});
        return inputs + static_cast<int>(merges.size()) - 1;
    }
};

} // namespace

Merges bisectionMerges(const Network& network, Random& random)
{
    RecursiveBisection builder{random, network.inputCount(), random.between(0.15, 0.48), {}};
    builder.contract(hypergraphOf(network));
    return std::move(builder.merges);
}

Merges sweepMerges(const Network& network, Random& random)
{
    const Hypergraph graph = hypergraphOf(network);
    const std::vector<int> guide = smoothOrder(graph, 2 * diffusionRounds(graph, random), random);
    const double pull = random.logBetween(3, 100) / graph.size();
    std::vector<double> bonuses(guide.size());
    for (int rank = 0; rank < graph.size(); ++rank)
        bonuses[guide[rank]] = -pull * rank;
    const std::vector<int> order = Bisection(graph, guide, 0).drain(std::move(bonuses), random);
    Merges merges;
    for (int rank = 1; rank < graph.size(); ++rank)
        merges.push_back({rank == 1 ? order.front() : graph.size() + rank - 2, order[rank]});
    return merges;
}

} // namespace tensorbench::contraction
