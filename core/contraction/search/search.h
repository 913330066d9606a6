// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/stopwatch.h"
#include "core/contraction/search/population.h"

#include <atomic>
#include <chrono>
#include <future>

namespace tensorbench::contraction {

/// Slices the tree so that no result is wider than `maxWidth`. Projected labels stay. The tree's existing
/// slices stay too, if they are cheaper than new ones.
Tree slicedToFit(const Tree& tree, double maxWidth);

struct SearchSettings {
    double seconds = 0;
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
    void stop() { m_isStopped = true; }

    /// The best tree so far, which never costs more than the start.
    Tree best() const;
    double bestLog10Flops() const;
    /// Whether no tree is cheaper, which is known only for small networks.
    bool isOptimal() const { return m_isOptimal; }
    std::int64_t attempts() const { return m_population ? m_population->attempts() : 0; }
    double elapsedSeconds() const { return m_stopwatch.seconds(); }

private:
    Stopwatch m_stopwatch;
    Tree m_start;
    Network m_network;
    double m_seconds;
    double m_startCost = -unlimited;
    bool m_isOptimal = false;
    std::optional<Population> m_population;
    std::atomic<bool> m_isStopped = false;
    std::vector<std::future<void>> m_threads; ///< Declared last, so that they are joined first.
};

} // namespace tensorbench::contraction
