// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/tree/optimization.h"

#include "core/base/errors.h"
#include "core/base/machine.h"
#include "core/base/units.h"
#include "plugins/tree/cost_report.h"

#include <fmt/format.h>

namespace tensorbench::contraction {

bool wantsSearch(const Job& job)
{
    const bool hasSeconds = job.find<double>("optimize").value_or(0) > 0;
    if (hasSeconds && job.has("moves"))
        badInput("--optimize and --moves are both budgets for the search. Give one of the two.");
    return hasSeconds || job.has("moves");
}

SearchSettings searchSettings(const Job& job, double maxWidth)
{
    return {.seconds = job.find<double>("optimize").value_or(0),
            .moves = job.find<double>("moves"),
            .maxWidth = maxWidth,
            .threads = job.find<int>("threads").value_or(job.has("moves") ? 1 : usableProcessorCount()),
            .seed = job.get<std::uint64_t>("seed")};
}

void followSearch(const Job& job, Search& search, const std::function<void()>& keep)
{
    job.table("search", "Search",
              {{"seconds", "s", "Time"},
               {"log10_flops", "", "log10 multiply-adds, all slices"},
               {"attempts", "", "Attempts"}});
    job.chart({"search", "line", "Best cost so far", "search", "seconds", {"log10_flops"}});
    if (!search.isOptimal())
        job.estimate(search.expectedSeconds());

    double shownCost = unlimited;
    double shownProgress = 0;
    double keptCost = unlimited;
    double nextKeeping = 1;
    for (bool isOver = false;; isOver = search.waitFor(std::chrono::milliseconds(40))) {
        if (job.stopRequested() && !isOver) {
            search.stop();
            search.waitFor(std::chrono::milliseconds(100)); // The attempts under way hand in what they have.
            isOver = true;
        }
        const double now = search.elapsedSeconds();
        const double cost = search.bestLog10Flops();
        const double progress = search.progress();
        job.progress(progress, fmt::format("best 10^{:.3f} multiply-adds", cost));
        if (isOver || cost < shownCost - 1e-4 || progress > shownProgress + 0.02) {
            job.row("search", {now, cost, search.attempts()});
            shownCost = cost;
            shownProgress = progress;
        }
        if (isOver)
            return;
        if (now > nextKeeping && cost < keptCost) {
            keep();
            keptCost = cost;
            nextKeeping = now + std::max(2.0, 50 * (search.elapsedSeconds() - now));
        }
    }
}

void reportGain(const Job& job, const Search& search, const Analysis& before, const Analysis& after)
{
    const double logBefore = logarithm(before.totalFlops(), 10);
    const double gain = after.steps.empty() ? 1 : ratio(before.totalFlops(), after.totalFlops());
    job.summary("log10_flops_before", logBefore);
    job.summary("optimal", search.isOptimal());
    job.summary("search_attempts", search.attempts());
    job.print(fmt::format("\noptimized log10_flops_before={:.3f} log10_flops={:.3f} optimal={}\n", logBefore,
                          logarithm(after.totalFlops(), 10), search.isOptimal()));

    const std::string cost = costPhrase(after);
    if (after.totalFlops() == before.totalFlops()) {
        job.answer(search.isOptimal() ? fmt::format("The tree is already optimal: {}.", cost)
                                      : fmt::format("No cheaper tree was found than this one: {}.", cost));
        return;
    }
    job.summary("path_source", "search");
    const std::string saving =
        gain < 1.1 ? fmt::format("{:.2g}%", 100 * (1 - 1 / gain)) : fmt::format("{:.3g} times", gain);
    job.answer(fmt::format("Found {} tree, {} cheaper: {}.", search.isOptimal() ? "the optimal" : "a better",
                           saving, cost));
}

} // namespace tensorbench::contraction
