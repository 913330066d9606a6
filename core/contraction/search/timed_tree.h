// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/rates.h"
#include "core/contraction/search/costs.h"
#include "core/contraction/search/random.h"

namespace tensorbench::contraction {

/// A tree with the order of each tensor's axes in memory, and the time that each step takes in that order.
///
/// A transpose takes from one to twenty times as long as a plain copy, depending on which axes move. Trees
/// with equal sizes therefore differ in time, and only the whole order of steps decides which is faster.
/// The layout is that of `torch.tensordot`, with operands on the sides that cotengra gives them.
class TimedTree {
public:
    TimedTree(const Network& network, const Merges& merges, const Labels& sliced, const Rates& rates);

    /// The time of one slice. It is not finite if the sizes are beyond a double.
    double seconds() const { return m_seconds; }
    Merges merges() const;

    /// Tries one random rotation, and keeps it by the rule of Annealer::setTemperature(). Returns the number
    /// of steps that it laid out.
    int rotate(double temperature, double maxSize, Random& random);

private:
    struct Node {
        std::array<int, 2> operands{-1, -1};
        int inputs = 1;     ///< How many lie beneath it.
        int firstInput = 0; ///< The lowest of their numbers.
        double size = 1;
        double seconds = 0;
        Labels axes; ///< The slowest first.
    };

    void layOut(int step);
    double copySeconds(const Node& operand, const Labels& first, const Labels& second);
    double freshSeconds(double elements) const;
    double sizeOf(const Labels& labels) const;
    int pickStep(Random& random) const;
    void remember(int step);
    void adopt(int step);

    Rates m_rates;
    int m_inputs;
    std::vector<double> m_sizes;
    std::vector<Node> m_nodes;
    std::vector<int> m_parents;
    double m_seconds = 0;

    // Scratch space, kept to avoid allocations.
    std::vector<std::pair<int, Node>> m_undo;
    std::size_t m_undoCount = 0;
    std::vector<unsigned char> m_places;
    std::vector<double> m_strides;
    Labels m_batch, m_left, m_summed, m_right;
};

} // namespace tensorbench::contraction
