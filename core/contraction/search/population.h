// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/search/explorer.h"

#include <mutex>

namespace tensorbench::contraction {

/// The best plans of a search, shared by its threads.
///
/// A tree's overall shape decides how cheap it can become, and annealing seldom changes that shape. So many
/// independent trees compete at first, and fewer are kept as time runs out, down to one.
class Population {
public:
    /// `start` must fit `maxWidth`.
    Population(const Network& network, Plan start, double maxWidth, double seconds);

    /// Searches until `clock` reaches the constructor's `seconds`. Several threads may call this at once.
    void evolve(const SearchClock& clock, std::uint64_t seed);

    Plan best() const;
    double bestCost() const;
    std::int64_t attempts() const;

private:
    /// The best plan that came from one start.
    struct Lineage {
        std::int64_t id = 0;
        Plan plan;
    };

    Lineage pick(double progress, Random& random) const;
    void record(std::optional<std::int64_t> id, Plan plan);

    const Network& m_network;
    Simplification m_simpler;
    double m_maxWidth;
    double m_seconds;
    mutable std::mutex m_mutex;
    std::vector<Lineage> m_lineages; ///< The cheapest first.
    std::int64_t m_attempts = 0;
};

} // namespace tensorbench::contraction
