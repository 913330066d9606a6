// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/stopwatch.h"
#include "core/contraction/search/population.h"

#include <chrono>
#include <deque>
#include <future>

namespace tensorbench::contraction {

/// Slices the tree so that it keeps to the goal's limits, if it can. Projected labels stay. The tree's
/// existing slices stay too, if they are cheaper than new ones.
std::optional<Tree> slicedToFit(const Tree& tree, const Goal& goal);
/// Adds the slices that repeat the least work, until there are `count` or no labels are left.
Tree slicedInto(const Tree& tree, double count, const Goal& goal);
/// The goal's cost of a tree, as a power of ten.
double log10Cost(const Tree& tree, const Goal& goal);

struct SearchSettings {
    double seconds = 0;
    /// A budget for each thread, in place of `seconds`. The threads then share nothing, so the same settings
    /// give the same tree.
    std::optional<double> moves{};
    Goal goal{};
    int threads = 1;
    std::uint64_t seed = 0;
};

/// A search for a cheaper tree, which runs in the background from construction until its time is up.
class Search {
public:
    /// `start` must keep to the goal's limits.
    Search(Tree start, const SearchSettings& settings);
    Search(const Search&) = delete;
    Search& operator=(const Search&) = delete;
    ~Search() { stop(); }

    /// True once the search is over. Rethrows a thread's failure.
    bool waitFor(std::chrono::milliseconds timeout);
    /// Does not wait for the threads.
    void stop();

    /// The best tree so far, which never costs more than the start.
    Tree best() const;
    double bestLog10Cost() const;
    /// Whether no tree is cheaper, which is known only for small networks.
    bool isOptimal() const { return m_isOptimal; }
    std::int64_t attempts() const;
    /// The share of the budget that is spent.
    double progress() const;
    double expectedSeconds() const { return m_seconds; }
    double elapsedSeconds() const { return m_stopwatch.seconds(); }

private:
    const Population& bestPopulation() const;

    Stopwatch m_stopwatch;
    Tree m_start;
    Referee m_referee;
    double m_seconds;
    bool m_endsOnTime;
    double m_startCost = -unlimited;
    bool m_isOptimal = false;
    std::deque<Population> m_populations;
    std::deque<SearchClock> m_clocks;
    std::vector<std::future<void>> m_threads; ///< Declared last, so that they are joined first.
};

} // namespace tensorbench::contraction
