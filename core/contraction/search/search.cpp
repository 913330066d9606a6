// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/search/search.h"

#include "core/contraction/search/exact.h"
#include "core/contraction/search/slicer.h"

#include <algorithm>
#include <numbers>

namespace tensorbench::contraction {
namespace {

Labels loopedLabels(const Tree& tree)
{
    Labels labels;
    for (const Slice& slice : tree.slices) {
        if (!slice.projection)
            labels.push_back(slice.label);
    }
    return labels;
}

Tree withSlices(Tree tree, const Labels& looped)
{
    std::erase_if(tree.slices, [](const Slice& slice) { return !slice.projection; });
    for (const Label label : looped)
        tree.slices.push_back({label});
    return tree;
}

} // namespace

Tree slicedToFit(const Tree& tree, double maxWidth)
{
    if (tree.merges.empty() || maxWidth == unlimited)
        return withSlices(tree, {});
    const Network network = projected(tree);
    Random random(0);
    Slicer best(network, tree.merges, loopedLabels(tree), maxWidth);
    best.fit(random);
    // Each label takes a pass over the steps, so large trees get fewer tries.
    const std::size_t tries =
        std::min<std::size_t>(16, 1'000'000 / (1 + best.sliced().size() * tree.merges.size()));
    for (std::size_t done = 0; done < tries && !best.sliced().empty(); ++done) {
        Slicer other(network, tree.merges, {}, maxWidth);
        other.fit(random);
        if (other.cost() < best.cost() - widthTolerance)
            best = std::move(other);
    }
    return withSlices(tree, best.sliced());
}

Search::Search(Tree start, const SearchSettings& settings)
    : m_start(std::move(start)),
      m_network(projected(m_start)),
      m_seconds(settings.moves ? *settings.moves / SearchClock::movesPerSecond : settings.seconds),
      m_endsOnTime(!settings.moves),
      m_isOptimal(m_start.merges.empty())
{
    if (m_isOptimal)
        return;
    Plan plan(m_network, m_start.merges, loopedLabels(m_start));
    m_startCost = plan.cost;
    if (m_network.inputCount() <= mostInputsForExactSearch) {
        Plan optimal(m_network, *optimalMerges(m_network, unlimited));
        m_isOptimal = optimal.fits(settings.maxWidth);
        if (m_isOptimal)
            plan = std::move(optimal);
    }
    m_populations.emplace_back(m_network, plan, settings.maxWidth, m_seconds);

    Random seeds(settings.seed);
    for (int thread = 0; thread < settings.threads && !m_isOptimal; ++thread) {
        if (settings.moves && thread > 0)
            m_populations.emplace_back(m_network, plan, settings.maxWidth, m_seconds);
        m_threads.push_back(std::async(std::launch::async, &Population::evolve, &m_populations.back(),
                                       std::ref(m_clocks.emplace_back(settings.moves.has_value())), seeds()));
    }
}

void Search::stop()
{
    for (SearchClock& clock : m_clocks)
        clock.stop();
}

double Search::progress() const
{
    double least = 1;
    for (const SearchClock& clock : m_clocks)
        least = std::min(least, clock.elapsed() / m_seconds);
    return least;
}

std::int64_t Search::attempts() const
{
    std::int64_t count = 0;
    for (const Population& population : m_populations)
        count += population.attempts();
    return count;
}

const Population& Search::bestPopulation() const
{
    return *std::ranges::min_element(m_populations, {}, &Population::bestCost);
}

bool Search::waitFor(std::chrono::milliseconds timeout)
{
    for (; !m_threads.empty(); m_threads.pop_back()) {
        if (m_threads.back().wait_for(timeout) != std::future_status::ready) {
            if (progress() >= 1 && m_endsOnTime)
                stop();
            return false;
        }
        m_threads.back().get();
    }
    return true;
}

Tree Search::best() const
{
    if (m_populations.empty())
        return m_start;
    const Plan plan = bestPopulation().best();
    if (plan.cost > m_startCost - 1e-12) // Within rounding error, the plan could be worse than the start.
        return m_start;
    return withSlices({m_start.network, oriented(plan.merges), m_start.slices, {}, m_start.values},
                      plan.sliced);
}

double Search::bestLog10Flops() const
{
    return (m_populations.empty() ? m_startCost : bestPopulation().bestCost()) * std::numbers::ln2 /
           std::numbers::ln10;
}

} // namespace tensorbench::contraction
