// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/search/search.h"
#include "plugins/tree/aim.h"

#include <functional>

namespace tensorbench::contraction {

bool wantsSearch(const Job& job);
SearchSettings searchSettings(const Job& job, const Goal& goal);

struct SearchOutcome {
    Tree tree;
    bool isOptimal = false;
    std::int64_t attempts = 0;
    double seconds = 0; ///< The budget that the search had a use for.
};

/// Plots a search's best cost, and passes its best tree to `keep` from time to time, so that a job that is
/// killed loses little.
class SearchMonitor {
public:
    using Keeper = std::function<void(const Tree&)>;

    SearchMonitor(const Job& job, Objective objective, Keeper keep);

    /// `cost` is as log10Cost() gives it.
    void update(double progress, double cost, std::int64_t attempts, const std::function<Tree()>& best,
                bool isLast);

    /// Called for each point of the plot, if it is set.
    std::function<void(double progress, std::int64_t attempts)> onUpdate;

private:
    const Job& m_job;
    Objective m_objective;
    Keeper m_keep;
    Stopwatch m_stopwatch;
    double m_shownCost = unlimited;
    double m_shownProgress = 0;
    double m_keptCost = unlimited;
    double m_nextKeeping = 1;
};

/// Searches in this process, until the budget is spent or the job is stopped.
SearchOutcome searchHere(const Job& job, Tree start, const SearchSettings& settings, SearchMonitor& monitor);

/// `prediction` is that of reportPrediction().
void reportGain(const Job& job, const SearchOutcome& outcome, const Study& before, const Study& after,
                const Aim& aim, const std::string& prediction);

} // namespace tensorbench::contraction
