// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/search/costs.h"
#include "core/contraction/search/random.h"

namespace tensorbench::contraction {

/// A connected part of a tree, as a network of its own.
struct Window {
    Network network;
    Merges merges;
    std::vector<int> nodes; ///< Maps the window's nodes to the tree's.
    Labels labels;          ///< Maps the window's labels to the tree's.
};

/// A tree that is improved one window at a time. The work for a window depends little on the tree's size.
class WindowedTree {
public:
    WindowedTree(const Network& network, const Plan& plan, const Criteria& criteria);

    /// Grows a window of up to `inputs` inputs around a step, preferring costly steps.
    Window open(int inputs, Random& random);
    /// Replaces the window's steps with `merges`, if those fit the width and cost no more.
    void offer(const Window& window, const Merges& merges);

    Merges merges() const;

private:
    struct Node {
        std::array<int, 2> operands{-1, -1};
        int parent = -1;
        double cost = 0;
        Labels labels;
    };

    int pickStep(Random& random) const;
    std::vector<int> growSteps(int count, Random& random) const;
    /// The steps under `top` for which `isInside` holds, operands first.
    template <typename Predicate>
    std::vector<int> stepsUnder(int top, const Predicate& isInside) const;

    const Network& m_network;
    Criteria m_criteria;
    std::vector<Node> m_nodes;
    std::vector<int> m_localNodes; ///< Scratch space. All -1 between calls.
    Labels m_localLabels;          ///< Scratch space. All -1 between calls.
};

} // namespace tensorbench::contraction
