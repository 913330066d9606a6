// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/tree/optimization.h"

#include "core/base/errors.h"
#include "core/base/machine.h"
#include "core/base/units.h"
#include "plugins/tree/cost_report.h"

#include <fmt/format.h>

namespace tensorbench::contraction {
namespace {

/// A prediction is not finer than this ratio.
constexpr double noticeableSlowdown = 1.1;

void warnIfSlower(const Job& job, const Tree& before, const Tree& after, const Aim& aim)
{
    const double slowdown =
        predictedSeconds(after, aim.goal.rates) / predictedSeconds(before, aim.goal.rates);
    if (std::isfinite(slowdown) && slowdown > noticeableSlowdown)
        job.warn(fmt::format(
            "The new tree is predicted to take {:.2g} times as long as the one before, on {}. For "
            "the fastest tree, search with --minimize time.",
            slowdown, aim.device));
}

} // namespace

bool wantsSearch(const Job& job)
{
    const bool hasSeconds = job.find<double>("optimize").value_or(0) > 0;
    if (hasSeconds && job.has("moves"))
        badInput("--optimize and --moves are both budgets for the search. Give one of the two.");
    return hasSeconds || job.has("moves");
}

SearchSettings searchSettings(const Job& job, const Goal& goal)
{
    return {.seconds = job.find<double>("optimize").value_or(0),
            .moves = job.find<double>("moves"),
            .goal = goal,
            .threads = job.find<int>("threads").value_or(job.has("moves") ? 1 : usableProcessorCount()),
            .seed = job.get<std::uint64_t>("seed")};
}

SearchMonitor::SearchMonitor(const Job& job, Objective objective, Keeper keep)
    : m_job(job), m_objective(objective), m_keep(std::move(keep))
{
    std::vector<Column> columns{{"seconds", "s", "Time"},
                                {"log10_flops", "", "log10 multiply-adds, all slices"},
                                {"attempts", "", "Attempts"}};
    if (objective != Objective::Flops)
        columns.push_back(costColumn(objective));
    job.table("search", "Search", columns);
    job.chart({"search",
               "line",
               "Best cost so far",
               "search",
               "seconds",
               {costColumn(objective).name},
               "",
               {{"y_log", objective == Objective::Time}}});
}

void SearchMonitor::update(double progress, double cost, std::int64_t attempts,
                           const std::function<Tree()>& best, bool isLast)
{
    const double now = m_stopwatch.seconds();
    m_job.progress(progress,
                   m_objective == Objective::Time
                       ? "best " + formatSeconds(std::pow(10, cost))
                       : fmt::format("best 10^{:.3f} {}", cost,
                                     m_objective == Objective::Write ? "elements written" : "multiply-adds"));
    if (isLast || cost < m_shownCost - 1e-4 || progress > m_shownProgress + 0.02) {
        if (m_objective == Objective::Flops)
            m_job.row("search", {now, cost, attempts});
        else
            m_job.row("search", {now, log10Cost(best(), {}), attempts,
                                 m_objective == Objective::Time ? std::pow(10, cost) : cost});
        if (onUpdate)
            onUpdate(progress, attempts);
        m_shownCost = cost;
        m_shownProgress = progress;
    }
    if ((isLast || now > m_nextKeeping) && cost < m_keptCost) {
        m_keep(best());
        m_keptCost = cost;
        m_nextKeeping = now + std::max(2.0, 50 * (m_stopwatch.seconds() - now));
    }
}

SearchOutcome searchHere(const Job& job, Tree start, const SearchSettings& settings, SearchMonitor& monitor)
{
    Search search(std::move(start), settings);
    if (!search.isOptimal())
        job.estimate(search.expectedSeconds());
    for (bool isOver = false; !isOver; isOver = search.waitFor(std::chrono::milliseconds(40))) {
        monitor.update(
            search.progress(), search.bestLog10Cost(), search.attempts(), [&] { return search.best(); },
            false);
        if (job.stopRequested()) {
            search.stop();
            search.waitFor(std::chrono::milliseconds(100)); // The attempts under way hand in what they have.
            break;
        }
    }
    // A thread may be slow to stop, so the tree is kept before the search is destroyed.
    SearchOutcome outcome{search.best(), search.isOptimal(), search.attempts(), search.expectedSeconds()};
    monitor.update(
        search.progress(), search.bestLog10Cost(), outcome.attempts, [&] { return outcome.tree; }, true);
    return outcome;
}

void reportGain(const Job& job, const SearchOutcome& outcome, const Study& before, const Study& after,
                const Aim& aim, const std::string& prediction)
{
    const Objective objective = aim.goal.objective;
    const double logBefore = logarithm(before.analysis.totalFlops(), 10);
    job.summary("log10_flops_before", logBefore);
    if (objective == Objective::Write)
        job.summary("log10_write_before", logarithm(before.analysis.written * before.analysis.slices, 10));
    if (!prediction.empty())
        job.summary("predicted_seconds_before", predictedSeconds(before.tree, aim.goal.rates));
    job.summary("optimal", outcome.isOptimal);
    job.summary("search_attempts", outcome.attempts);
    job.print(fmt::format("\noptimized log10_flops_before={:.3f} log10_flops={:.3f} optimal={}\n", logBefore,
                          logarithm(after.analysis.totalFlops(), 10), outcome.isOptimal));

    std::string cost = costPhrase(after.analysis);
    if (objective == Objective::Time && !prediction.empty())
        cost = prediction + ", for " + cost;
    else if (objective == Objective::Write)
        cost = fmt::format("{} elements written, for {}",
                           scientific(after.analysis.written * after.analysis.slices, 2), cost);
    const char* better = objective == Objective::Time ? "faster" : "cheaper";
    const double gain =
        after.tree.merges.empty()
            ? 1
            : std::pow(10, log10Cost(before.tree, aim.goal) - log10Cost(after.tree, aim.goal));
    if (after.tree.merges != before.tree.merges ||
        after.analysis.totalFlops() != before.analysis.totalFlops())
        job.summary("path_source", "search");
    if (gain < 1 + 1e-12) {
        job.answer(outcome.isOptimal ? fmt::format("The tree is already optimal: {}.", cost)
                                     : fmt::format("No {} tree was found than this one: {}.", better, cost));
        return;
    }
    if (objective != Objective::Time)
        warnIfSlower(job, before.tree, after.tree, aim);
    const std::string saving =
        gain < 1.1 ? fmt::format("{:.2g}%", 100 * (1 - 1 / gain)) : fmt::format("{:.3g} times", gain);
    job.answer(fmt::format("Found {} tree, {} {}: {}.", outcome.isOptimal ? "the optimal" : "a better",
                           saving, better, cost));
}

} // namespace tensorbench::contraction
