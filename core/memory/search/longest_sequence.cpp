// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/search/longest_sequence.h"

#include "core/memory/search/forecast.h"

#include <algorithm>
#include <bit>

namespace tensorbench::memory {
namespace {

/// Fragmentation can fail a length below one that fits. So this doubles while that fits, and then goes up in
/// sixteenths to the first failure.
SearchResult riseToFailure(const Fits& fits, std::int64_t size, std::int64_t ceiling)
{
    while (size * 2 <= ceiling && fits(size * 2))
        size *= 2;
    const std::int64_t rung = std::max<std::int64_t>(size / 16, 1);
    while (size < ceiling && fits(std::min(size + rung, ceiling)))
        size = std::min(size + rung, ceiling);
    return {.outcome = Outcome::Found, .maxBatch = size};
}

} // namespace

std::optional<std::int64_t> longestSequence(const DryRun& dryRun, const LengthQuestion& question)
{
    // Attention kernels round their scratch memory up to tiles of 128 rows, so it is linear in such steps.
    const auto stride = static_cast<std::int64_t>(
        std::bit_floor(std::clamp<std::uint64_t>(static_cast<std::uint64_t>(question.limit) / 4, 1, 128)));
    const std::int64_t ownLength = std::min(question.settings.seq, question.limit);
    const std::int64_t known = question.fitsAtOwnLength ? ownLength : 0;
    const auto traceOf = [&](std::int64_t seq, std::int64_t batch) {
        Settings settings = question.settings;
        settings.seq = seq;
        return dryRun(settings, batch, question.target);
    };
    const std::int64_t most = question.limit / stride;
    const std::int64_t ceiling =
        question.fitsAtOwnLength ? most : std::min(most, (question.settings.seq - 1) / stride);
    if (known == question.limit || most <= 2 || ceiling < 2)
        return known;

    const Trace shortest = traceOf(2 * stride, 1);
    if (!usageOn(question.target, shortest).fits(question.target))
        return known;
    // At the question's own length, the search for a batch size has made this trace already.
    const Trace longer = traceOf(std::max(ownLength, std::min<std::int64_t>(8, most) * stride), 2);
    if (longer.events.size() > shortest.events.size() * 5 / 4)
        return std::nullopt;

    // Where nothing fits at its own length, that length has been traced too.
    const bool endsAtOwn = !question.fitsAtOwnLength && ownLength % stride == 0 && ownLength > 2 * stride;
    Forecast forecast([&](std::int64_t strides) { return traceOf(strides * stride, 1); }, question.target,
                      endsAtOwn ? ownLength / stride : most);
    const auto fits = [&](std::int64_t strides) {
        return strides <= 2 || forecast.usage(strides).fits(question.target);
    };
    const auto start = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(known / stride)));
    const auto search = [&] { return riseToFailure(fits, start > 2 && fits(start) ? start : 2, ceiling); };
    std::int64_t strides = forecast.searchAndCheck(search).maxBatch;
    // A search that did not settle falls back to a length that was traced.
    while (strides > 2 && !(forecast.isChecked(strides) && fits(strides)))
        --strides;
    return std::max(strides * stride, known);
}

} // namespace tensorbench::memory
