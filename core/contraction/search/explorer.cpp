// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/search/explorer.h"

#include "core/contraction/search/annealer.h"
#include "core/contraction/search/exact.h"
#include "core/contraction/search/partition.h"
#include "core/contraction/search/slicer.h"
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
constexpr double slicingTemperature = 0.3;
constexpr double hottest = 1;

/// A regraft takes as long as dozens of rotations.
constexpr double regraftsPerRotation = 0.03;
constexpr int sweepsPerSliceChange = 20;
constexpr double shareOfTimeForDrafts = 0.15;
constexpr double shareOfExactPolishes = 0.2;
constexpr double shareOfRebuiltWindows = 0.3;

// What other work counts as on a clock of moves, for each input of the network.
constexpr double movesPerDraft = 150;
constexpr double movesPerAnnealing = 50;
constexpr double movesPerSliceChange = 40;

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

Explorer::Explorer(const Network& network, const Simplification& simpler, double maxWidth, SearchClock& clock,
                   std::uint64_t seed)
    : m_network(network), m_simpler(simpler), m_maxWidth(maxWidth), m_clock(clock), m_random(seed)
{
}

bool Explorer::canReheat(const Network& network)
{
    return network.inputCount() <= mostInputsToAnneal;
}

/// Builds trees with one randomly chosen method until the time is up, and returns the best.
Merges Explorer::freshMerges(const Network& network, double seconds)
{
    constexpr std::array builders{randomGreedyMerges, bisectionMerges, sweepMerges};
    const auto build = builders[m_random.below(builders.size())];
    const double end = m_clock.now() + seconds;
    const auto draft = [&] {
        m_clock.count(movesPerDraft * network.inputCount());
        return Plan(network, build(network, m_random));
    };
    Plan best = draft();
    while (m_clock.now() < end) {
        if (Plan other = draft(); other.cost < best.cost)
            best = std::move(other);
    }
    return std::move(best.merges);
}

Merges Explorer::anneal(const Network& network, const Merges& merges, const Cooling& cooling, double maxWidth)
{
    const int inputs = network.inputCount();
    const int sweepsPerLook = 1 + 1000 / inputs;
    Annealer annealer(network, merges, nodeLabels(network, merges), maxWidth);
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

/// Alternates between annealing the tree and changing its slices. Whenever the tree fits the width, one label
/// is unsliced, which pushes the annealer towards trees that need fewer slices.
Plan Explorer::annealWithSlices(const Network& network, const Merges& merges, const Labels& sliced,
                                const Cooling& cooling)
{
    Plan best = slicedToFit(network, merges, sliced);
    Plan current(network, merges, sliced);
    const double start = m_clock.now();
    double progress = 0;
    while (progress < 1) {
        Slicer slicer(network, current.merges, current.sliced, m_maxWidth);
        if (slicer.fits()) {
            if (slicer.cost() < best.cost)
                best = Plan(network, current.merges, current.sliced);
            slicer.restoreOne(m_random);
        } else {
            if (slicer.excessWidth() < 1.5 && m_random.uniform() < 0.5)
                slicer.restoreOne(m_random);
            slicer.sliceOne(m_random);
        }
        // A tree that is far too wide is narrowed by one bit at a time.
        const double limit = m_maxWidth + std::max(0.0, slicer.excessWidth() - 1);
        Annealer annealer(network, current.merges, slicer.labelsInSlice(), limit);
        annealer.setTemperature(cooling.temperatureAt(progress));
        for (int done = 0; done < sweepsPerSliceChange; ++done) {
            sweep(annealer, network.inputCount(), m_random);
            annealer.keepIfBest();
        }
        current.merges = annealer.bestMerges();
        current.sliced = slicer.sliced();
        m_clock.count((sweepsPerSliceChange + movesPerSliceChange) * network.inputCount());
        progress = (m_clock.now() - start) / cooling.seconds;
    }
    Plan last = slicedToFit(network, current.merges, current.sliced);
    return last.cost < best.cost ? last : best;
}

Plan Explorer::slicedToFit(const Network& network, const Merges& merges, const Labels& sliced)
{
    if (m_maxWidth == unlimited)
        return {network, merges};
    Slicer slicer(network, merges, sliced, m_maxWidth);
    slicer.fit(m_random);
    return {network, merges, slicer.sliced()};
}

std::optional<Plan> Explorer::startAfresh(double seconds, double costToBeat)
{
    // Simplifying can rule out the best tree, and saves little in a small network.
    const bool simplifies = m_simpler.network.inputCount() > 2 && m_network.inputCount() > 64;
    const Network& network = simplifies ? m_simpler.network : m_network;
    Plan plan(network, freshMerges(network, shareOfTimeForDrafts * seconds));
    if (canReheat(network)) {
        const Cooling cooling{m_random.logBetween(mildest, hottest), coldest, seconds};
        plan = Plan(network, anneal(network, plan.merges, cooling, unlimited));
        m_bestUnslicedCost = std::min(m_bestUnslicedCost, plan.cost);
        // Slicing only adds work, so careful slicing is kept for trees that are near the best.
        if (!plan.fits(m_maxWidth) && plan.cost < m_bestUnslicedCost + 2)
            plan = annealWithSlices(network, plan.merges, {}, {slicingTemperature, coldest, 2 * seconds});
    } else {
        plan = polish(network, plan, seconds, unlimited);
    }
    if (plan.cost > costToBeat + hopelessMargin)
        return std::nullopt;
    return slicedToFit(m_network, simplifies ? m_simpler.expand(plan.merges) : plan.merges, plan.sliced);
}

Plan Explorer::reheat(const Plan& plan, double seconds)
{
    const Cooling cooling{m_random.logBetween(mildest, 0.7 * hottest), coldest, seconds};
    if (plan.sliced.empty())
        return slicedToFit(m_network, anneal(m_network, plan.merges, cooling, m_maxWidth), {});
    return annealWithSlices(m_network, plan.merges, plan.sliced, cooling);
}

Plan Explorer::polish(const Plan& plan, double seconds)
{
    const Plan polished = polish(m_network, plan, seconds, m_maxWidth);
    return slicedToFit(m_network, polished.merges, polished.sliced);
}

Plan Explorer::polish(const Network& network, const Plan& plan, double seconds, double maxWidth)
{
    WindowedTree tree(network, plan);
    const double end = m_clock.now() + seconds;
    const bool isExact =
        m_random.uniform() < shareOfExactPolishes || network.inputCount() <= mostInputsForExactSearch;
    while (m_clock.now() < end) {
        if (isExact) {
            const Window window = tree.open(8 + m_random.below(4), m_random);
            m_clock.count(200 + std::pow(3, window.network.inputCount()) / 30);
            if (const auto merges = optimalMerges(window.network, maxWidth))
                tree.offer(window, *merges, maxWidth);
            continue;
        }
        const double inputs =
            m_random.logBetween(smallestWindow, std::min<double>(largestWindow, network.inputCount()));
        const Window window = tree.open(static_cast<int>(inputs), m_random);
        const bool isFresh = m_random.uniform() < shareOfRebuiltWindows;
        const Cooling cooling{m_random.logBetween(mildest, hottest), coldest, seconds, 4 * inputs};
        const Merges start = isFresh ? freshMerges(window.network, 0) : window.merges;
        tree.offer(window, anneal(window.network, start, cooling, maxWidth), maxWidth);
    }
    return {network, tree.merges(), plan.sliced};
}

} // namespace tensorbench::contraction
