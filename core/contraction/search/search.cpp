// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/search/search.h"

#include "core/contraction/memory_profile.h"
#include "core/contraction/search/exact.h"
#include "core/contraction/search/slicer.h"

#include <algorithm>

namespace tensorbench::contraction {
namespace {

/// The exact search leaves out the order of axes, so a small network gets this long to improve on it.
constexpr double secondsAfterExactSearch = 0.25;

} // namespace

std::optional<Tree> slicedToFit(const Tree& tree, const Goal& goal)
{
    if (tree.merges.empty() || !goal.hasLimit()) {
        Tree whole = withSlices(tree, {});
        return goal.maxPeak == unlimited || peakElements(whole) <= goal.maxPeak
                   ? std::optional(std::move(whole))
                   : std::nullopt;
    }
    const Referee referee(tree, goal);
    Random random(0);
    std::optional<Plan> best = referee.fitted(tree.merges, loopedLabels(tree), random);
    const Plan given = referee.judged(tree.merges, loopedLabels(tree));
    const bool keepsToPeak =
        goal.maxPeak != unlimited && given.fits(goal.maxWidth) && peakElements(tree) <= goal.maxPeak;
    if (!best)
        return keepsToPeak ? std::optional(tree) : std::nullopt;
    // Each label takes a pass over the steps, so large trees get fewer tries.
    const std::size_t passes = goal.maxPeak == unlimited ? 1'000'000 : 50'000;
    const std::size_t tries =
        std::min<std::size_t>(16, passes / (1 + best->sliced.size() * tree.merges.size()));
    for (std::size_t done = 0; done < tries && !best->sliced.empty(); ++done) {
        if (auto other = referee.fitted(tree.merges, {}, random);
            other && other->cost < best->cost - widthTolerance)
            best = std::move(other);
    }
    if (goal.maxPeak == unlimited)
        return withSlices(tree, best->sliced);
    // A plan's peak holds for cotengra's order of operands, which the given tree need not have.
    return keepsToPeak && given.cost <= best->cost + widthTolerance ? tree : withPlan(tree, *best);
}

Tree slicedInto(const Tree& tree, double count, const Goal& goal)
{
    if (tree.merges.empty())
        return tree;
    const Referee referee(tree, goal);
    const std::vector<double> widths = labelWidths(referee.network());
    Slicer slicer(referee.network(), tree.merges, loopedLabels(tree), referee.criteria());
    Random random(0);
    while (true) {
        const double missing = std::log2(count) - widthOf(slicer.sliced(), widths);
        std::map<Label, double> gains;
        for (Label label = 0; label < std::ssize(widths); ++label)
            gains[label] = std::min(widths[label], missing - widthTolerance);
        if (!slicer.sliceBest(gains, random))
            break;
    }
    Tree sliced = withSlices(tree, slicer.sliced());
    if (goal.maxPeak != unlimited && !sliceToPeak(sliced, slicer, goal.maxPeak, random))
        return tree;
    return withSlices(std::move(sliced), slicer.sliced());
}

double log10Cost(const Tree& tree, const Goal& goal)
{
    if (tree.merges.empty())
        return -unlimited;
    const Referee referee(tree, goal);
    return referee.log10Of(referee.judged(tree.merges, loopedLabels(tree)).cost);
}

Search::Search(Tree start, const SearchSettings& settings)
    : m_start(std::move(start)),
      m_referee(m_start, settings.goal),
      m_seconds(settings.moves ? *settings.moves / SearchClock::movesPerSecond : settings.seconds),
      m_endsOnTime(!settings.moves),
      m_isOptimal(m_start.merges.empty())
{
    if (m_isOptimal)
        return;
    Plan plan = m_referee.judged(m_start.merges, loopedLabels(m_start));
    m_startCost = plan.cost;
    if (const Network& network = m_referee.network(); network.inputCount() <= mostInputsForExactSearch) {
        Plan exact = m_referee.judged(*optimalMerges(network, m_referee.criteria().withWidth(unlimited)), {});
        if (exact.fits(settings.goal.maxWidth) && m_referee.keepsToPeak(exact)) {
            m_isOptimal = settings.goal.objective != Objective::Time || network.inputCount() == 2;
            m_seconds = std::min(m_seconds, secondsAfterExactSearch);
            if (exact.cost < plan.cost)
                plan = std::move(exact);
        }
    }
    m_populations.emplace_back(m_referee, plan, m_seconds);

    Random seeds(settings.seed);
    for (int thread = 0; thread < settings.threads && !m_isOptimal; ++thread) {
        if (settings.moves && thread > 0)
            m_populations.emplace_back(m_referee, plan, m_seconds);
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
    return withPlan(m_start, plan);
}

double Search::bestLog10Cost() const
{
    return m_referee.log10Of(m_populations.empty() ? m_startCost : bestPopulation().bestCost());
}

} // namespace tensorbench::contraction
