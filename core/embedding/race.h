// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/kernels/reference.h"

namespace tensorbench::embedding {

enum class Role { Ours, Fbgemm, PyTorch, Limit };

using LookupMaker = std::function<std::unique_ptr<Lookup>()>;

struct Entrant {
    Role role = Role::Ours;
    std::string name;
    /// Settings to choose from, the usual one first. The fastest in a trial on other requests is the one that
    /// races.
    std::vector<LookupMaker> variants;
    Arithmetic arithmetic = Arithmetic::Float;
};

/// An entrant's times, in seconds for a batch, without the warm-up runs.
struct Standing {
    Role role = Role::Ours;
    std::string name;
    double mean = 0;
    /// Of the runs' own medians, which an interrupt does not move.
    double median = 0;
    double fastest = 0;
    double slowest = 0;
    /// Of single batches.
    double p50 = 0;
    double p99 = 0;
    std::optional<Agreement> agreement;
};

struct RaceRules {
    int warmupRuns = 0;
    int testRuns = 1;
    int batchesPerRun = 1;
    std::uint64_t seed = 0;
    /// Whether one entrant can leave rows in the processor's caches for the next.
    bool sharesCaches = true;
};

struct RaceResult {
    std::vector<Standing> standings;
    /// These are the first entrant's. The times are empty if it cannot tell them.
    std::vector<double> tableSeconds;
    Batch lastBatch;
    std::vector<float> lastOutput;
};

/// Told the first entrant's mean time for a batch after each run, the warm-up runs too.
using RunObserver = std::function<void(int run, double seconds)>;

/// Every run draws new batches, and all entrants look them up, in a shuffled order. Before its turn, each
/// finds the caches cleared and warms them on other batches, so that none gains from the one before it.
RaceResult race(const Problem& problem, ThreadTeam& team, const std::vector<Entrant>& entrants,
                RequestSource requests, const RaceRules& rules, const RunObserver& observer,
                const Heartbeat& heartbeat);

/// What a batch really moves: every cache line that its rows touch, the request and the output.
double cacheLineTraffic(const Problem& problem, const Batch& batch);

} // namespace tensorbench::embedding
