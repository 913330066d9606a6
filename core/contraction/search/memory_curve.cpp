// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/search/memory_curve.h"

#include "core/contraction/memory_profile.h"

namespace tensorbench::contraction {
namespace {

/// A variant cannot be interrupted, and a job has little time to stop.
constexpr double longestAdaptation = 0.4;

} // namespace

void exploreMemoryLimits(const Tree& tree, const SearchSettings& settings,
                         const std::function<bool(const Tree&)>& onTree)
{
    if (tree.merges.empty())
        return;
    const std::array<std::vector<double>, 2> walks{{{2, 4, 16, 256, 4096}, {0.5, 0.25, 1.0 / 16, 1.0 / 64}}};
    const double budget = settings.moves ? *settings.moves / SearchClock::movesPerSecond : settings.seconds;
    const double seconds =
        std::min(longestAdaptation, budget / static_cast<double>(walks[0].size() + walks[1].size()));
    SearchClock clock(settings.moves.has_value());
    Random random(settings.seed);
    const Plan start = Referee(tree, settings.goal).judged(tree.merges, loopedLabels(tree));
    // A limit that the tree is far below says nothing about it.
    const double peak = std::min(settings.goal.maxPeak, 2 * peakElements(tree));
    for (const std::vector<double>& factors : walks) {
        Plan plan = start;
        for (const double factor : factors) {
            if (factor > 1 && plan.sliced.empty() && peak < settings.goal.maxPeak)
                break;
            Goal goal = settings.goal;
            goal.maxPeak = factor * peak;
            const Referee referee(tree, goal);
            std::optional<Plan> best = referee.fitted(plan.merges, plan.sliced, random);
            if (!best)
                break;
            if (seconds > 0) {
                const auto adapted = Explorer(referee, clock, random()).adapt(plan, seconds);
                if (adapted && adapted->cost < best->cost)
                    best = adapted;
            }
            plan = std::move(*best);
            if (!onTree(withPlan(tree, plan)))
                return;
        }
    }
}

} // namespace tensorbench::contraction
