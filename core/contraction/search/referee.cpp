// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/search/referee.h"

#include "core/contraction/memory_profile.h"
#include "core/contraction/search/slicer.h"
#include "core/contraction/search/timed_tree.h"

#include <algorithm>
#include <bit>
#include <numbers>

namespace tensorbench::contraction {
namespace {

/// So large that multiply-adds only break ties.
constexpr double costOfWrittenElement = 0x1p40;

// The peak over the largest tensor. A step holds its operands, their transposed copies and its result.
constexpr double fewestTensorsAlive = 1.5;
constexpr double usualTensorsAlive = 3;
constexpr double mostTensorsAlive = 6;

/// Finding the peak takes a pass over the steps, so a large tree is sliced with less care.
constexpr std::size_t mostStepsRechecked = 50'000;
constexpr std::size_t mostStepsSlicedByPeak = 1200;

} // namespace

Tree withPlan(const Tree& tree, const Plan& plan)
{
    return withSlices({tree.network, oriented(plan.merges), tree.slices, {}, tree.values}, plan.sliced);
}

double predictedSeconds(const Tree& tree, const Rates& rates)
{
    const Network network = projected(tree);
    const Labels sliced = loopedLabels(tree);
    return TimedTree(network, tree.merges, sliced, rates).seconds() *
           std::exp2(widthOf(sliced, labelWidths(network)));
}

Referee::Referee(const Tree& tree, const Goal& goal)
    : m_goal(goal), m_bare(withSlices({tree.network, {}, tree.slices}, {})), m_network(projected(tree))
{
    m_bare.network.names.clear();
    for (const Labels& input : tree.network.inputs)
        m_inputElements += toDouble(sizeOf(input, tree.network.sizes));
    for (const std::int64_t size : m_network.sizes)
        m_hasWholeWidths &= std::has_single_bit(static_cast<std::uint64_t>(size));
}

double Referee::widthForPeak(double tensorsAlive) const
{
    const double room = m_goal.maxPeak == unlimited ? unlimited : m_goal.maxPeak - m_inputElements;
    const double width = std::min(m_goal.maxWidth, std::log2(std::max(1.0, room / tensorsAlive)));
    return m_hasWholeWidths ? std::floor(width + widthTolerance) : width;
}

Criteria Referee::criteria() const
{
    Criteria criteria{.maxWidth = widthForPeak(usualTensorsAlive)};
    if (m_goal.objective == Objective::Write) {
        criteria.elementCost = costOfWrittenElement;
    } else if (m_goal.objective == Objective::Time) {
        criteria.elementCost = m_goal.rates.balance();
        criteria.stepCost = m_goal.rates.call / m_goal.rates.multiplyAdd;
    }
    return criteria;
}

Criteria Referee::randomCriteria(Random& random) const
{
    Criteria varied = criteria();
    if (m_goal.objective == Objective::Time)
        varied.elementCost *= random.logBetween(0.5, 2);
    if (m_goal.maxPeak != unlimited)
        varied.maxWidth = widthForPeak(random.logBetween(fewestTensorsAlive, mostTensorsAlive));
    return varied;
}

Plan Referee::judged(Merges merges, Labels sliced) const
{
    Plan plan(m_network, std::move(merges), std::move(sliced), criteria());
    if (m_goal.objective == Objective::Time) {
        const double seconds = TimedTree(m_network, plan.merges, plan.sliced, m_goal.rates).seconds();
        if (const double cost = std::log2(seconds / m_goal.rates.multiplyAdd); std::isfinite(cost))
            plan.cost = cost + widthOf(plan.sliced, labelWidths(m_network));
    }
    return plan;
}

double Referee::log10Of(double cost) const
{
    const double unit = m_goal.objective == Objective::Time    ? m_goal.rates.multiplyAdd
                        : m_goal.objective == Objective::Write ? 1 / costOfWrittenElement
                                                               : 1;
    return cost * std::numbers::ln2 / std::numbers::ln10 + std::log10(unit);
}

Tree Referee::treeOf(const Merges& merges, const Labels& sliced) const
{
    return withSlices({m_bare.network, oriented(merges), m_bare.slices}, sliced);
}

bool Referee::keepsToPeak(const Plan& plan) const
{
    return m_goal.maxPeak == unlimited || peakElements(treeOf(plan.merges, plan.sliced)) <= m_goal.maxPeak;
}

bool Referee::fitPeak(const Merges& merges, Slicer& slicer, Random& random) const
{
    if (!sliceToPeak(treeOf(merges, {}), slicer, m_goal.maxPeak, random))
        return false;
    const Labels sliced = slicer.sliced();
    const std::size_t tried = std::min(sliced.size(), mostStepsRechecked / merges.size());
    for (std::size_t at = sliced.size(); at-- > sliced.size() - tried;) {
        slicer.setSliced(sliced[at], false);
        if (!slicer.fits() || peakElements(treeOf(merges, slicer.sliced())) > m_goal.maxPeak)
            slicer.setSliced(sliced[at], true);
    }
    return true;
}

std::optional<Plan> Referee::fitted(const Merges& merges, const Labels& sliced, Random& random) const
{
    if (!m_goal.hasLimit())
        return judged(merges, {});
    Criteria widest = criteria();
    widest.maxWidth = widthForPeak(merges.size() > mostStepsSlicedByPeak ? mostTensorsAlive : 1);
    Slicer slicer(m_network, merges, sliced, widest);
    if (m_goal.maxPeak == unlimited) {
        slicer.fit(random);
        return judged(merges, slicer.sliced());
    }
    // An output that is added up from slices takes more memory than one that is made at once.
    if (const Plan whole(m_network, merges); whole.fits(widthForPeak(1)) && keepsToPeak(whole))
        return judged(merges, {});
    slicer.narrow(random);
    if (!fitPeak(merges, slicer, random))
        return std::nullopt;
    return judged(merges, slicer.sliced());
}

} // namespace tensorbench::contraction
