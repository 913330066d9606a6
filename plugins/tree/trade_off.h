// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/search/search.h"
#include "plugins/tree/aim.h"

namespace tensorbench::contraction {

/// What a tree costs under other limits on its memory.
class TradeOff {
public:
    /// Tries the limits, unless the job has no --max-memory. Ends early if the job is stopped.
    /// `searchSeconds` is the budget of the search that found the tree, or 0.
    TradeOff(const Job& job, Tree tree, const Aim& aim, double searchSeconds);

    /// The given tree, or a cheaper one within its limit that the search for the curve came upon.
    const Tree& best() const { return m_best; }
    /// Sends the curve, with `chosen` on it.
    void report(const Tree& chosen);

private:
    struct Point {
        double cost = 0;
        Count peakBytes;
        Count slices;
        double log10Flops = 0;
        double log10Write = 0;
        double seconds = 0;
        bool isChosen = false;
    };

    Point pointOf(const Tree& tree) const;

    const Job& m_job;
    const Aim& m_aim;
    Tree m_best;
    std::vector<Point> m_points;
};

} // namespace tensorbench::contraction
