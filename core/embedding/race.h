// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/kernels/reference.h"

namespace tensorbench::embedding {

enum class Role { Ours, Fbgemm, PyTorch, Limit };

using LookupMaker = std::function<std::unique_ptr<Lookup>()>;

struct Entrant {
    Role role = Role::Ours;
    std::string name;
    /// Alternative settings, the default first. A trial on separate requests picks the fastest, and only that
    /// one is timed.
    std::vector<LookupMaker> variants;
    Arithmetic arithmetic = Arithmetic::Float;
};

/// One competitor's times, in seconds for a batch, without the warm-up runs.
struct Standing {
    Role role = Role::Ours;
    std::string name;
    double mean = 0;
    /// The median of the runs' medians, which is robust against interrupts. But see haveEvenSizes().
    double median = 0;
    double fastest = 0;
    double slowest = 0;
    /// Percentiles of the times of single batches.
    double p50 = 0;
    double p99 = 0;
    std::string instructionSet;
    std::optional<Agreement> agreement;
};

struct RaceRules {
    int warmupRuns = 0;
    int testRuns = 1;
    int batchesPerRun = 1;
    std::uint64_t seed = 0;
    /// Whether one competitor can leave rows in the processor's caches for the next.
    bool sharesCaches = true;
};

struct RaceResult {
    std::vector<Standing> standings;
    /// Details of the first competitor. The times are empty if it cannot measure them.
    std::vector<double> tableSeconds;
    Batch lastBatch;
    std::vector<float> lastOutput;
    double lookupsPerBatch = 0; ///< The mean of the batches whose times count.
    bool hasEvenBatches = true;
    double cacheLineBytes = 0; ///< The mean cacheLineTraffic() of the last run's batches.
};

/// Called after each run, warm-up runs included, with the first competitor's mean time for a batch.
using RunObserver = std::function<void(int run, double seconds)>;

/// Times the competitors. Each run generates new batches, and all competitors look them up, in a shuffled
/// order. Before each turn the caches are flushed and then warmed on other batches, so that no competitor
/// gains from the one before it.
RaceResult race(const Problem& problem, ThreadTeam& team, const std::vector<Entrant>& entrants,
                RequestSource requests, const RaceRules& rules, const RunObserver& observer,
                const Heartbeat& heartbeat);

double quantile(std::vector<double> values, double fraction);

/// Whether the median batch is of about the mean size. If not, as in some traces, the median time is not that
/// of the mean work, and the mean time stands in for it.
bool haveEvenSizes(const std::vector<double>& lookups);

/// The bytes that a batch really moves: every cache line that its rows touch, the request and the output.
double cacheLineTraffic(const Problem& problem, const Batch& batch);

} // namespace tensorbench::embedding
