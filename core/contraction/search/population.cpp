// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/search/population.h"

#include <algorithm>
#include <utility>

namespace tensorbench::contraction {
namespace {

constexpr int mostLineages = 12;
/// New random trees become rarer over time, and stop after this fraction of the search.
constexpr double lastFreshStart = 0.6;
constexpr double shareOfRearrangements = 0.4;
constexpr double shareOfReheats = 0.2;
/// Only a reheat changes the slices.
constexpr double shareOfSlicedReheats = 0.5;
/// Reheats get longer as the search goes on, up to this multiple of the usual attempt's time.
constexpr double longestReheat = 30;
/// Each stage ends this many times later than the one before it.
constexpr double stageGrowth = 16;
constexpr double shortestStage = 0.7;

double firstStageEnd(double seconds)
{
    while (seconds / stageGrowth >= shortestStage)
        seconds /= stageGrowth;
    return seconds;
}

} // namespace

Population::Population(const Referee& referee, Plan start, double seconds)
    : m_referee(referee),
      m_network(referee.network()),
      m_simpler(simplify(m_network, referee.criteria().maxWidth)),
      m_seconds(seconds),
      m_stageEnd(firstStageEnd(seconds))
{
    m_lineages.push_back({0, std::move(start)});
}

void Population::evolve(SearchClock& clock, std::uint64_t seed)
{
    Random random(seed);
    Explorer explorer(m_referee, clock, random());
    while (true) {
        const double now = clock.now();
        if (now >= m_seconds)
            return;
        try {
            attempt(explorer, now, random);
        } catch (const TreeTooLarge&) { // A random tree can be far wider than any that is worth keeping.
            continue;
        }
    }
}

std::pair<double, double> Population::stageAt(double now)
{
    const std::scoped_lock lock(m_mutex);
    while (now >= m_stageEnd) {
        m_stageStart = std::exchange(m_stageEnd, m_stageEnd * stageGrowth);
        m_lineages.erase(m_lineages.begin() + 1, m_lineages.end());
    }
    return {m_stageStart, m_stageEnd};
}

void Population::attempt(Explorer& explorer, double now, Random& random)
{
    const auto [start, end] = stageAt(now);
    const double left = end - std::max(now, start);
    const double progress = 1 - left / (end - start);
    // About a thousand sweeps in a search of ten seconds. More time buys both longer and more attempts.
    const double usualSeconds =
        std::min((end - start) / 8, 0.002 + 3e-5 * std::sqrt(end - start) * m_simpler.network.inputCount());
    const double seconds = std::min(usualSeconds * random.logBetween(0.5, 2), left / 2 + 0.001);
    // One new tree of a very large network can use up a short search.
    const bool polishesFirst = !Explorer::canReheat(m_network) && attempts() == 0;
    if (!polishesFirst && random.uniform() > progress / lastFreshStart) {
        record(std::nullopt, explorer.startAfresh(m_simpler, seconds, bestCost()));
        return;
    }
    const auto [id, plan] = pick(progress, random);
    const double longer = std::min(seconds * std::pow(longestReheat, progress), 0.7 * left);
    if (m_referee.goal().objective == Objective::Time && random.uniform() < shareOfRearrangements)
        record(id, explorer.rearrange(plan, std::sqrt(seconds * longer)));
    else if (Explorer::canReheat(m_network) &&
             random.uniform() < (plan.sliced.empty() ? shareOfReheats : shareOfSlicedReheats))
        record(id, explorer.reheat(plan, longer));
    else
        record(id, explorer.polish(plan, seconds));
}

Population::Lineage Population::pick(double progress, Random& random) const
{
    const std::scoped_lock lock(m_mutex);
    const double field = std::pow(mostLineages, std::min(1.0, 1.4 * (1 - progress)));
    return m_lineages[random.below(std::min(m_lineages.size(), static_cast<std::size_t>(field)))];
}

void Population::record(std::optional<std::int64_t> id, std::optional<Plan> plan)
{
    if (!plan)
        return;
    const std::scoped_lock lock(m_mutex);
    ++m_attempts;
    const auto parent =
        std::ranges::find_if(m_lineages, [&](const Lineage& other) { return other.id == id; });
    if (parent == m_lineages.end())
        m_lineages.push_back({m_attempts, std::move(*plan)});
    else if (plan->cost <= parent->plan.cost)
        parent->plan = std::move(*plan);
    std::ranges::stable_sort(m_lineages, {}, [](const Lineage& lineage) { return lineage.plan.cost; });
    if (std::ssize(m_lineages) > mostLineages)
        m_lineages.pop_back();
}

Plan Population::best() const
{
    const std::scoped_lock lock(m_mutex);
    return m_lineages.front().plan;
}

double Population::bestCost() const
{
    const std::scoped_lock lock(m_mutex);
    return m_lineages.front().plan.cost;
}

std::int64_t Population::attempts() const
{
    const std::scoped_lock lock(m_mutex);
    return m_attempts;
}

} // namespace tensorbench::contraction
