// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/search/clock.h"
#include "core/contraction/search/greedy.h"
#include "core/contraction/search/referee.h"

namespace tensorbench::contraction {

/// One thread's attempts. Each takes about the given time. It gives a plan that keeps to the referee's limits
/// and has the referee's cost, or nothing.
class Explorer {
public:
    Explorer(const Referee& referee, SearchClock& clock, std::uint64_t seed);

    /// Builds and anneals a new tree. Gives nothing if it is far costlier than `costToBeat`.
    std::optional<Plan> startAfresh(const Simplification& simpler, double seconds, double costToBeat);
    /// Anneals the whole tree again. The result may be worse.
    std::optional<Plan> reheat(const Plan& plan, double seconds);
    /// Reorders parts of the tree: small ones exactly, larger ones by annealing.
    std::optional<Plan> polish(const Plan& plan, double seconds);
    /// Anneals the tree under its predicted time, which seeks orders of steps with fewer and faster
    /// transposes.
    std::optional<Plan> rearrange(const Plan& plan, double seconds);
    /// Anneals a plan that was made for other limits.
    std::optional<Plan> adapt(const Plan& plan, double seconds);

    static bool canReheat(const Network& network);

private:
    /// Geometric cooling over a span of time, or a number of sweeps if that ends first.
    struct Cooling {
        double from = 0;
        double to = 0;
        double seconds = 0;
        double sweeps = unlimited;

        double temperatureAt(double progress) const { return from * std::pow(to / from, progress); }
    };

    Merges freshMerges(const Network& network, double seconds, const Criteria& criteria);
    Merges anneal(const Network& network, const Merges& merges, const Cooling& cooling,
                  const Criteria& criteria);
    Plan annealWithSlices(const Network& network, const Plan& plan, const Cooling& cooling,
                          double firstPenalty, const Criteria& criteria);
    Plan polish(const Network& network, const Plan& plan, double seconds, const Criteria& criteria);
    Criteria criteriaAround(const Plan& plan);
    std::optional<Plan> finished(const Merges& merges, const Labels& sliced, double seconds);

    const Referee& m_referee;
    const Network& m_network;
    SearchClock& m_clock;
    Random m_random;
    bool m_needsSlices = false; ///< Whether the last new tree was too wide.
};

} // namespace tensorbench::contraction
