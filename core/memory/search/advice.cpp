// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/search/advice.h"

#include "core/memory/trace/breakdown.h"

#include <algorithm>
#include <set>

namespace tensorbench::memory {

void sweepSequenceLengths(const DryRun& dryRun, const Settings& settings, const Target& target,
                          const Forecast& forecast, const SequenceSweep& sweep)
{
    constexpr std::int64_t shortestUsefulSequence = 16;
    std::set<std::int64_t> lengths{settings.seq};
    for (std::int64_t length = shortestUsefulSequence; length <= sweep.longest; length *= 2) {
        if (length >= sweep.shortest)
            lengths.insert(length);
    }
    // A recurrent model's trace grows with the length, and so does the time to make it.
    constexpr std::size_t mostEvents = 100'000;
    const Trace chosen = forecast.trace(2);
    for (const std::int64_t seq : lengths) {
        Settings changed = settings;
        changed.seq = seq;
        const Forecast other =
            seq == settings.seq ? forecast : Forecast(dryRun, changed, target, forecast.isUniform());
        const Trace trace = other.trace(2);
        if (seq != settings.seq && trace.events == chosen.events)
            return;
        const std::int64_t maxBatch = other.search(sweep.ceiling).maxBatch;
        sweep.found(seq, maxBatch);
        const bool isSlow = trace.events.size() > std::max(mostEvents, chosen.events.size() * 3 / 2);
        if (seq >= settings.seq && (maxBatch == 0 || isSlow))
            return;
    }
}

std::int64_t recommendedBatch(const SearchResult& result, const std::optional<Usage>& usage,
                              const Target& target)
{
    const bool isExactLimit = result.firstFailure == result.maxBatch + 1;
    const bool hasHeadroom = usage && usage->needed() <= target.tensorLimit() / 100 * 85;
    return !isExactLimit && hasHeadroom ? result.maxBatch : result.recommended();
}

bool isNearLimit(std::int64_t neededBytes, const Target& target)
{
    return neededBytes > target.tensorLimit() / 20 * 19;
}

std::optional<Accumulation> planAccumulation(std::int64_t globalBatch, const SearchResult& result,
                                             std::int64_t recommended, const Forecast* forecast,
                                             const Target& target)
{
    std::int64_t largest = recommended;
    if (globalBatch <= largest)
        return Accumulation{globalBatch, 1};
    if (forecast && largest > 0) {
        const auto usage = [&](std::int64_t batch) {
            return usageOn(target, withResidentGradients(forecast->trace(batch)));
        };
        const SearchResult resident =
            searchBatch([&](std::int64_t batch) { return usage(batch).fits(target); }, result.maxBatch);
        largest = std::min(recommended, recommendedBatch(resident, usage(resident.decidingBatch()), target));
    }
    for (std::int64_t microBatch = largest; microBatch > 0; --microBatch)
        if (globalBatch % microBatch == 0)
            return Accumulation{microBatch, globalBatch / microBatch};
    return std::nullopt;
}

} // namespace tensorbench::memory
