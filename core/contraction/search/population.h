// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/search/explorer.h"

#include <mutex>

namespace tensorbench::contraction {

/// The best plans of a search, shared by its threads.
///
/// A tree's overall shape decides how cheap it can become, and annealing seldom changes that shape. So many
/// independent trees compete at first, and fewer are kept as time runs out, down to one.
///
/// Such a competition pays off only near its end. A long search therefore starts with shorter ones, each of
/// which passes on its best tree, so that it has a good result whenever it is stopped.
class Population {
public:
    /// `start` must be a plan that the referee has passed.
    Population(const Referee& referee, Plan start, double seconds);

    /// Searches until `clock` reaches the constructor's `seconds`. Several threads may call this at once.
    void evolve(SearchClock& clock, std::uint64_t seed);

    Plan best() const;
    double bestCost() const;
    std::int64_t attempts() const;

private:
    /// The best plan that came from one start.
    struct Lineage {
        std::int64_t id = 0;
        Plan plan;
    };

    /// Starts the next stage if `now` is past the present one. Returns the stage's start and end.
    std::pair<double, double> stageAt(double now);
    void attempt(Explorer& explorer, double now, Random& random);
    Lineage pick(double progress, Random& random) const;
    void record(std::optional<std::int64_t> id, std::optional<Plan> plan);

    const Referee& m_referee;
    const Network& m_network;
    Simplification m_simpler;
    double m_seconds;
    mutable std::mutex m_mutex;
    double m_stageStart = 0;
    double m_stageEnd;
    std::vector<Lineage> m_lineages; ///< The cheapest first.
    std::int64_t m_attempts = 0;
};

} // namespace tensorbench::contraction
