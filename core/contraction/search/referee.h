// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/search/goal.h"
#include "core/contraction/search/random.h"

namespace tensorbench::contraction {

class Slicer;

/// Holds plans to a goal. The search's moves follow Criteria, which are sums over steps and quick to update.
/// Time and peak memory also depend on the order of axes and steps, so whole plans are judged here.
class Referee {
public:
    /// Takes the tree's network and projections. Plans need a network of at least two tensors.
    Referee(const Tree& tree, const Goal& goal);

    const Goal& goal() const { return m_goal; }
    /// With size 1 for each projected label.
    const Network& network() const { return m_network; }

    /// The criteria that come nearest to the goal.
    Criteria criteria() const;
    /// Varies what is uncertain in them: the cost of an element, and the width that the peak allows.
    Criteria randomCriteria(Random& random) const;

    /// A plan whose cost is the goal's own.
    Plan judged(Merges merges, Labels sliced) const;
    /// The same, with slices added until it keeps to the limits, and without those that it does not need.
    /// Nothing if no slices bring the peak low enough.
    std::optional<Plan> fitted(const Merges& merges, const Labels& sliced, Random& random) const;
    bool keepsToPeak(const Plan& plan) const;
    /// A plan's cost in the objective's unit (multiply-adds, elements or seconds), as a power of ten.
    double log10Of(double cost) const;

private:
    double widthForPeak(double tensorsAlive) const;
    Tree treeOf(const Merges& merges, const Labels& sliced) const;
    bool fitPeak(const Merges& merges, Slicer& slicer, Random& random) const;

    Goal m_goal;
    Tree m_bare; ///< Without steps, looped slices, names or values.
    Network m_network;
    double m_inputElements = 0;
    bool m_hasWholeWidths = true;
};

/// The tree's network, projections and values, with the plan's steps and slices.
Tree withPlan(const Tree& tree, const Plan& plan);

/// The time of all slices. It is not finite if the sizes are beyond a double.
double predictedSeconds(const Tree& tree, const Rates& rates);

} // namespace tensorbench::contraction
