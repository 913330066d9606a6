// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/search/explorer.h"

#include "core/contraction/search/annealer.h"
#include "core/contraction/search/exact.h"
#include "core/contraction/search/partition.h"
#include "core/contraction/search/slicer.h"
#include "core/contraction/search/timed_tree.h"
#include "core/contraction/search/windows.h"

#include <algorithm>

namespace tensorbench::contraction {
namespace {

/// Above this many inputs, label sets are so long that annealing parts of the tree is faster.
constexpr int mostInputsToAnneal = 1200;
constexpr int largestWindow = 400;
constexpr int smallestWindow = 16;
/// A new tree that costs over 2 to this power times the best one is not worth improving.
constexpr double hopelessMargin = 20;

// Trees keep their overall shape below a temperature of about 0.3, and lose it near 1.
constexpr double coldest = 0.08;
constexpr double mildest = 0.15;
constexpr double hottest = 1;

/// A regraft takes as long as dozens of rotations.
constexpr double regraftsPerRotation = 0.03;
constexpr int costlySweepsPerSweep = 5;
// The share of a tree's cost that each bit of excess width adds.
constexpr double mildestPenalty = 2e-4;
constexpr double lastPenalty = 0.05;
/// A change of slices is judged by the whole tree's cost, so it needs a lower temperature than a rotation.
constexpr double slicesTemperature = 0.05;
constexpr int rotationsPerLook = 200;
constexpr double shareOfNewWidths = 0.3;
constexpr double shareOfTimeForDrafts = 0.15;
constexpr double shareOfExactPolishes = 0.2;
constexpr double shareOfRebuiltWindows = 0.3;

// What other work counts as on a clock of moves, for each input of the network.
constexpr double movesPerDraft = 150;
constexpr double movesPerAnnealing = 50;
constexpr double movesPerSlicedSweep = 2;
constexpr double movesPerPeak = 30;
/// For each step that is laid out.
constexpr double movesPerLayout = 6;

void sweep(Annealer& annealer, int inputs, Random& random)
{
    annealer.rotateAll(random);
    annealer.regraftSome(static_cast<int>(inputs * regraftsPerRotation + random.uniform()), random);
}

void quench(Annealer& annealer, int inputs, Random& random)
{
    annealer.setTemperature(0);
    for (int round = 0; round < 6; ++round) {
        annealer.rotateAll(random);
        annealer.regraftSome(inputs / 2, random);
    }
    annealer.keepIfBest();
}

} // namespace

Explorer::Explorer(const Referee& referee, SearchClock& clock, std::uint64_t seed)
    : m_referee(referee), m_network(referee.network()), m_clock(clock), m_random(seed)
{
}

bool Explorer::canReheat(const Network& network)
{
    return network.inputCount() <= mostInputsToAnneal;
}

/// Builds trees with one randomly chosen method until the time is up, and returns the best.
Merges Explorer::freshMerges(const Network& network, double seconds, const Criteria& criteria)
{
    constexpr std::array builders{randomGreedyMerges, bisectionMerges, sweepMerges};
    const auto build = builders[m_random.below(builders.size())];
    const double end = m_clock.now() + seconds;
    const auto draft = [&] {
        m_clock.count(movesPerDraft * network.inputCount());
        return Plan(network, build(network, m_random), {}, criteria);
    };
    Plan best = draft();
    while (m_clock.now() < end) {
        if (Plan other = draft(); other.cost < best.cost)
            best = std::move(other);
    }
    return std::move(best.merges);
}

Merges Explorer::anneal(const Network& network, const Merges& merges, const Cooling& cooling,
                        const Criteria& criteria)
{
    const int inputs = network.inputCount();
    const int sweepsPerLook = 1 + 1000 / inputs;
    Annealer annealer(network, merges, nodeLabels(network, merges), criteria);
    m_clock.count(movesPerAnnealing * inputs);
    const double start = m_clock.now();
    double nextCooling = 0;
    double progress = 0;
    for (int sweeps = 0; progress < 1 && start != unlimited; sweeps += sweepsPerLook) {
        if (progress >= nextCooling) {
            annealer.setTemperature(cooling.temperatureAt(progress));
            nextCooling = progress + 0.04;
        }
        for (int done = 0; done < sweepsPerLook; ++done)
            sweep(annealer, inputs, m_random);
        annealer.keepIfBest();
        m_clock.count(sweepsPerLook * inputs);
        progress = std::max(sweeps / cooling.sweeps, (m_clock.now() - start) / cooling.seconds);
    }
    quench(annealer, inputs, m_random);
    return annealer.bestMerges();
}

/// Anneals the tree and its slices together. Excess width is cheap at first and grows costlier, so the tree
/// has time to take a shape whose costly steps share the sliced labels.
Plan Explorer::annealWithSlices(const Network& network, const Plan& plan, const Cooling& cooling,
                                double firstPenalty, const Criteria& criteria)
{
    const int inputs = network.inputCount();
    Annealer annealer(network, plan.merges, nodeLabels(network, plan.merges), criteria);
    annealer.startSlicing(plan.sliced);
    m_clock.count(movesPerAnnealing * inputs);
    const double start = m_clock.now();
    double nextCooling = 0;
    double progress = 0;
    while (progress < 1 && start != unlimited) {
        if (progress >= nextCooling) {
            annealer.setTemperature(cooling.temperatureAt(progress));
            nextCooling = progress + 0.02;
        }
        const double penalty = firstPenalty * std::pow(lastPenalty / firstPenalty, progress);
        annealer.reslice(slicesTemperature * cooling.temperatureAt(progress), penalty, m_random);
        for (int done = 0; done < costlySweepsPerSweep; ++done)
            m_clock.count(annealer.rotateCostly(m_random));
        sweep(annealer, inputs, m_random);
        annealer.keepIfBest();
        m_clock.count(movesPerSlicedSweep * inputs);
        progress = (m_clock.now() - start) / cooling.seconds;
    }
    annealer.setTemperature(0);
    for (int round = 0; round < 20; ++round) {
        annealer.reslice(0, 1, m_random);
        sweep(annealer, inputs, m_random);
        annealer.keepIfBest();
    }
    const Merges merges = annealer.bestMerges();
    Slicer slicer(network, merges, annealer.bestSliced(), criteria);
    slicer.fit(m_random);
    return {network, merges, slicer.sliced(), criteria};
}

/// A limit on the peak leaves the width open. A plan mostly keeps the one that it has.
Criteria Explorer::criteriaAround(const Plan& plan)
{
    Criteria criteria = m_referee.randomCriteria(m_random);
    if (m_referee.goal().maxPeak != unlimited && m_random.uniform() > shareOfNewWidths)
        criteria.maxWidth = plan.sliced.empty() ? std::max(plan.width, criteria.maxWidth) : plan.width;
    return criteria;
}

/// Slices a tree to fit. One that is to be fast gets `seconds` for its transposes, without which it could
/// not compete with the plans that had them.
std::optional<Plan> Explorer::finished(const Merges& merges, const Labels& sliced, double seconds)
{
    if (m_referee.goal().maxPeak != unlimited)
        m_clock.count(movesPerPeak * m_network.inputCount() * static_cast<double>(2 + sliced.size()));
    std::optional<Plan> plan = m_referee.fitted(merges, sliced, m_random);
    if (!plan || seconds == 0 || m_referee.goal().objective != Objective::Time)
        return plan;
    std::optional<Plan> faster = rearrange(*plan, seconds);
    return faster && faster->cost < plan->cost ? faster : plan;
}

std::optional<Plan> Explorer::startAfresh(const Simplification& simpler, double seconds, double costToBeat)
{
    // Simplifying can rule out the best tree, and saves little in a small network.
    const bool simplifies = simpler.network.inputCount() > 2 && m_network.inputCount() > 64;
    const Network& network = simplifies ? simpler.network : m_network;
    const Criteria criteria = m_referee.randomCriteria(m_random);
    const Criteria anyWidth = criteria.withWidth(unlimited);
    Plan plan(network, freshMerges(network, shareOfTimeForDrafts * seconds, anyWidth), {}, criteria);
    if (canReheat(network)) {
        // The cheapest shape may slice very badly, so a tree that will be sliced settles less in this one.
        const double share = m_needsSlices ? m_random.logBetween(0.05, 0.5) : 1;
        const Cooling cooling{m_random.logBetween(mildest, hottest), coldest, share * seconds};
        plan = Plan(network, anneal(network, plan.merges, cooling, anyWidth), {}, criteria);
        m_needsSlices = !plan.fits(criteria.maxWidth);
        if (m_needsSlices && plan.cost < costToBeat + hopelessMargin) {
            const Cooling again{m_random.logBetween(0.25, 0.8) * hottest, coldest, 1.5 * seconds};
            plan =
                annealWithSlices(network, plan, again, m_random.logBetween(1, 40) * mildestPenalty, criteria);
        }
    } else {
        plan = polish(network, plan, seconds, anyWidth);
    }
    if (plan.cost > costToBeat + hopelessMargin)
        return std::nullopt;
    return finished(simplifies ? simpler.expand(plan.merges) : plan.merges, plan.sliced,
                    plan.cost < costToBeat + 2 ? seconds : 0);
}

std::optional<Plan> Explorer::reheat(const Plan& plan, double seconds)
{
    const Criteria criteria = criteriaAround(plan);
    const double forLayout = m_referee.goal().objective == Objective::Time ? seconds / 2 : 0;
    const Cooling cooling{m_random.logBetween(mildest, 0.7 * hottest), coldest, seconds - forLayout};
    if (plan.sliced.empty() && plan.fits(criteria.maxWidth))
        return finished(anneal(m_network, plan.merges, cooling, criteria), {}, forLayout);
    const Plan annealed = annealWithSlices(m_network, plan, cooling,
                                           m_random.logBetween(mildestPenalty, lastPenalty / 3), criteria);
    return finished(annealed.merges, annealed.sliced, forLayout);
}

std::optional<Plan> Explorer::adapt(const Plan& plan, double seconds)
{
    if (!canReheat(m_network))
        return finished(plan.merges, plan.sliced, 0);
    const double forLayout = m_referee.goal().objective == Objective::Time ? seconds / 2 : 0;
    const Plan annealed = annealWithSlices(m_network, plan, {mildest, coldest, seconds - forLayout},
                                           lastPenalty / 10, m_referee.criteria());
    return finished(annealed.merges, annealed.sliced, forLayout);
}

std::optional<Plan> Explorer::rearrange(const Plan& plan, double seconds)
{
    const Goal& goal = m_referee.goal();
    TimedTree tree(m_network, plan.merges, plan.sliced, goal.rates);
    m_clock.count(movesPerAnnealing * m_network.inputCount());
    if (!std::isfinite(tree.seconds()))
        return std::nullopt;
    const double widest = std::max(plan.width, m_referee.criteria().maxWidth);
    const double maxSize = std::exp2(widest + widthTolerance);
    const Cooling cooling{m_random.logBetween(0.2, 2) * mildest, coldest / 5, seconds};
    const double start = m_clock.now();
    Merges best = plan.merges;
    double bestSeconds = tree.seconds();
    double progress = 0;
    while (progress < 1 && start != unlimited) {
        const double temperature = progress < 0.95 ? cooling.temperatureAt(progress) : 0;
        for (int done = 0; done < rotationsPerLook; ++done)
            m_clock.count(movesPerLayout * tree.rotate(temperature, maxSize, m_random));
        if (tree.seconds() < bestSeconds) {
            bestSeconds = tree.seconds();
            best = tree.merges();
        }
        progress = (m_clock.now() - start) / seconds;
    }
    return finished(best, plan.sliced, 0);
}

std::optional<Plan> Explorer::polish(const Plan& plan, double seconds)
{
    const Criteria criteria = criteriaAround(plan);
    const double forLayout = m_referee.goal().objective == Objective::Time ? seconds / 2 : 0;
    const double width = m_referee.goal().maxPeak != unlimited && !plan.sliced.empty()
                             ? plan.width
                             : std::max(plan.width, criteria.maxWidth);
    const Plan polished = polish(m_network, plan, seconds - forLayout, criteria.withWidth(width));
    return finished(polished.merges, polished.sliced, forLayout);
}

Plan Explorer::polish(const Network& network, const Plan& plan, double seconds, const Criteria& criteria)
{
    WindowedTree tree(network, plan, criteria);
    const double end = m_clock.now() + seconds;
    const bool isExact =
        m_random.uniform() < shareOfExactPolishes || network.inputCount() <= mostInputsForExactSearch;
    while (m_clock.now() < end) {
        if (isExact) {
            const Window window = tree.open(8 + m_random.below(4), m_random);
            m_clock.count(200 + std::pow(3, window.network.inputCount()) / 30);
            if (const auto merges = optimalMerges(window.network, criteria))
                tree.offer(window, *merges);
            continue;
        }
        const double inputs =
            m_random.logBetween(smallestWindow, std::min<double>(largestWindow, network.inputCount()));
        const Window window = tree.open(static_cast<int>(inputs), m_random);
        const bool isFresh = m_random.uniform() < shareOfRebuiltWindows;
        const Cooling cooling{m_random.logBetween(mildest, hottest), coldest, seconds, 4 * inputs};
        const Merges start = isFresh ? freshMerges(window.network, 0, criteria) : window.merges;
        tree.offer(window, anneal(window.network, start, cooling, criteria));
    }
    return {network, tree.merges(), plan.sliced, criteria};
}

} // namespace tensorbench::contraction
