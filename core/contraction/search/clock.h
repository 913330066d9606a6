// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/stopwatch.h"
#include "core/contraction/search/costs.h"

#include <atomic>

namespace tensorbench::contraction {

/// One thread's time in a search. It can count moves in place of real time, which makes the search
/// repeatable.
class SearchClock {
public:
    /// A move is one rotation of the tree. Other work counts as the rotations that take as long.
    static constexpr double movesPerSecond = 2e7;

    explicit SearchClock(bool countsMoves) : m_countsMoves(countsMoves) {}

    /// The seconds since the search began, or infinity once it has been stopped.
    double now() const { return m_isStopped ? unlimited : elapsed(); }
    double elapsed() const { return m_countsMoves ? m_moves / movesPerSecond : m_stopwatch.seconds(); }
    /// Only the clock's own thread may call this.
    void count(double moves) { m_moves.store(m_moves + moves, std::memory_order_relaxed); }
    void stop() { m_isStopped = true; }

private:
    bool m_countsMoves;
    Stopwatch m_stopwatch;
    std::atomic<double> m_moves = 0;
    std::atomic<bool> m_isStopped = false;
};

} // namespace tensorbench::contraction
