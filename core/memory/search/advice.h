// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/search/forecast.h"

// What follows from a forecast: the batch to train with, its accumulation, and other sequence lengths.
namespace tensorbench::memory {

/// Calls `found(seq, max batch)` for the chosen length and the powers of two from `shortest` to `longest`, in
/// rising order, or never if the length does not matter. `forecast` is that of the chosen length.
struct SequenceSweep {
    std::int64_t shortest = 0, longest = 0, ceiling = 0;
    std::function<void(std::int64_t seq, std::int64_t maxBatch)> found{};
};
void sweepSequenceLengths(const DryRun& dryRun, const Settings& settings, const Target& target,
                          const Forecast& forecast, const SequenceSweep& sweep);

/// The batch to train with. A maximum that was only the largest size tried is itself safe if `usage`, its
/// memory, leaves the usual headroom.
std::int64_t recommendedBatch(const SearchResult& result, const std::optional<Usage>& usage,
                              const Target& target);

/// Whether this much tensor memory is within 5% of the limit.
bool isNearLimit(std::int64_t neededBytes, const Target& target);

struct Accumulation {
    std::int64_t microBatch = 0;
    std::int64_t steps = 0;
};

/// Splits a global batch exactly, into the largest micro-batches that leave the usual headroom. Gradients
/// stay in memory between micro-batches, so with a forecast these can be smaller than the recommendation.
std::optional<Accumulation> planAccumulation(std::int64_t globalBatch, const SearchResult& result,
                                             std::int64_t recommended, const Forecast* forecast,
                                             const Target& target);

} // namespace tensorbench::memory
