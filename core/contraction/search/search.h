// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/stopwatch.h"
#include "core/contraction/search/population.h"

#include <chrono>
#include <deque>
#include <future>

namespace tensorbench::contraction {

/// Slices the tree so that no result is wider than `maxWidth`. Projected labels stay. The tree's existing
/// slices stay too, if they are cheaper than new ones.
Tree slicedToFit(const Tree& tree, double maxWidth);

struct SearchSettings {
    double seconds = 0;
    /// A budget for each thread, in place of `seconds`. The threads then share nothing, so the same settings
    /// give the same tree.
    std::optional<double> moves{};
    double maxWidth = unlimited; ///< log2 of the elements of the largest result.
    int threads = 1;
    std::uint64_t seed = 0;
};

/// A search for a cheaper tree, which runs in the background from construction until its time is up.
class Search {
public:
    /// `start` must fit the width.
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
    double bestLog10Flops() const;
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
    Network m_network;
    double m_seconds;
    bool m_endsOnTime;
    double m_startCost = -unlimited;
    bool m_isOptimal = false;
    std::deque<Population> m_populations;
    std::deque<SearchClock> m_clocks;
    std::vector<std::future<void>> m_threads; ///< Declared last, so that they are joined first.
};

} // namespace tensorbench::contraction
