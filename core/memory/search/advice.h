// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/search/forecast.h"

// What other settings would give. All of it is predicted.
namespace tensorbench::memory {

struct Remedy {
    std::string flags;      ///< "--precision bf16 --optimizer sgd"
    std::int64_t bytes = 0; ///< What batch 1 needs with them, a GPU's context included.
    bool fits = false;
};

/// Changes that lower what batch 1 needs: each alone, then together if none is enough.
std::vector<Remedy> findRemedies(Workload& workload, const Settings& settings, const Target& target);
/// The smallest known card that takes batch 1 as it is.
std::optional<Remedy> findLargerCard(const Forecast& forecast);

/// Calls `found(seq, max batch)` for lengths around the chosen one, shortest first, or never if the length
/// does not matter. `forecast` is that of the chosen length.
void sweepSequenceLengths(Workload& workload, const Settings& settings, const Target& target,
                          const Forecast& forecast, std::int64_t ceiling,
                          const std::function<void(std::int64_t seq, std::int64_t maxBatch)>& found);

struct Accumulation {
    std::int64_t microBatch = 0;
    std::int64_t steps = 0;
};

/// Splits a global batch exactly, into the largest micro-batches that leave the usual headroom. Gradients
/// stay in memory between micro-batches, so with a forecast these can be smaller than the recommendation.
std::optional<Accumulation> planAccumulation(std::int64_t globalBatch, const SearchResult& result,
                                             const Forecast* forecast, const Target& target);

} // namespace tensorbench::memory
