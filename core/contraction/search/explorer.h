// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/search/clock.h"
#include "core/contraction/search/greedy.h"

namespace tensorbench::contraction {

/// One thread's attempts. Each takes about the given time and gives a plan that fits the width.
class Explorer {
public:
    Explorer(const Network& network, const Simplification& simpler, double maxWidth, SearchClock& clock,
             std::uint64_t seed);

    /// Builds and anneals a new tree. Returns nothing if it is far costlier than `costToBeat`.
    std::optional<Plan> startAfresh(double seconds, double costToBeat);
    /// Anneals the whole tree again. The result may be worse.
    Plan reheat(const Plan& plan, double seconds);
    /// Reorders parts of the tree: small ones exactly, larger ones by annealing. The result is no worse.
    Plan polish(const Plan& plan, double seconds);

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

    Merges freshMerges(const Network& network, double seconds);
    Merges anneal(const Network& network, const Merges& merges, const Cooling& cooling, double maxWidth);
    Plan annealWithSlices(const Network& network, const Merges& merges, const Labels& sliced,
                          const Cooling& cooling);
    Plan polish(const Network& network, const Plan& plan, double seconds, double maxWidth);
    Plan slicedToFit(const Network& network, const Merges& merges, const Labels& sliced);

    const Network& m_network;
    const Simplification& m_simpler;
    double m_maxWidth;
    SearchClock& m_clock;
    Random m_random;
    double m_bestUnslicedCost = unlimited;
};

} // namespace tensorbench::contraction
