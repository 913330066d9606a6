// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/search/forecast.h"

#include "core/memory/recipes/speed.h"

#include <algorithm>
#include <utility>

namespace tensorbench::memory {
namespace {

/// The same size for every card, so that its trace is found in the cache.
constexpr std::int64_t distantBatch = 47;

/// Whether each block has a whole number of bytes for each sample, and a fixed part that is not negative.
/// A size that grows faster, or in steps, fails one of these.
bool growsLinearly(const Trace& small, std::int64_t smallBatch, const Trace& large, std::int64_t largeBatch)
{
    const std::int64_t samples = largeBatch - smallBatch;
    return sameStructure(small, large) &&
           std::ranges::equal(small.events, large.events, [&](std::int64_t before, std::int64_t after) {
               const std::int64_t gain = after - before;
               return gain == 0 || (gain > 0 && gain % samples == 0 && gain / samples * smallBatch <= before);
           });
}

} // namespace

Forecast::Forecast(const DryRun& dryRun, const Settings& settings, const Target& target, bool isUniform)
    : Forecast([dryRun, settings, target](std::int64_t batch) { return dryRun(settings, batch, target); },
               target, isUniform ? std::optional(distantBatch) : std::nullopt)
{
}

Forecast::Forecast(std::function<Trace(std::int64_t)> dryRun, Target target,
                   std::optional<std::int64_t> distant)
    : m_target(std::move(target)), m_dryRun(std::move(dryRun))
{
    m_traces[2] = m_dryRun(2);
    if (distant) {
        m_traces[*distant] = m_dryRun(*distant);
        m_scalesExactly = growsLinearly(m_traces.at(2), 2, m_traces.at(*distant), *distant);
    }
    if (!m_scalesExactly)
        m_traces[3] = m_dryRun(3);
}

Forecast::Forecast(TracesByBatch traces, Target target)
    : m_target(std::move(target)), m_traces(std::move(traces))
{
}

Usage Forecast::usage(std::int64_t batch) const
{
    if (!m_usages.contains(batch))
        m_usages[batch] = m_scalesExactly && batch > 2 ? usageOn(m_target, resizedTo(batch))
                                                       : usageOn(m_target, trace(batch));
    return m_usages.at(batch);
}

const Trace& Forecast::resizedTo(std::int64_t batch) const
{
    const Trace& small = m_traces.at(2);
    const auto& [distant, large] = *m_traces.rbegin();
    const double share = static_cast<double>(batch - 2) / static_cast<double>(distant - 2);
    requireCountable(small.turnover() + (large.turnover() - small.turnover()) * share);
    if (m_resized.events.empty()) {
        m_resized = small;
        m_growth.resize(small.events.size());
        std::ranges::transform(small.events, large.events, m_growth.begin(),
                               [samples = distant - 2](std::int64_t before, std::int64_t after) {
                                   return (after - before) / samples;
                               });
    }
    std::ranges::transform(
        small.events, m_growth, m_resized.events.begin(),
        [&](std::int64_t before, std::int64_t growth) { return before + growth * (batch - 2); });
    return m_resized;
}

std::optional<double> Forecast::samplesPerSecond(std::int64_t batch) const
{
    if (!m_target.peaks)
        return std::nullopt;
    return static_cast<double>(batch) / estimateSeconds(trace(batch).work, *m_target.peaks);
}

SearchResult Forecast::search(std::int64_t ceiling, std::optional<std::int64_t> limit) const
{
    if (!limit)
        return searchBatch([&](std::int64_t batch) { return usage(batch).fits(m_target); }, ceiling);
    Target target = m_target;
    target.limit = *limit;
    return searchBatch([&](std::int64_t batch) { return usageOn(target, trace(batch)).fits(target); },
                       ceiling);
}

SearchResult Forecast::searchAndCheck(const std::function<SearchResult()>& search)
{
    constexpr int mostRounds = 8;
    SearchResult result = search();
    for (int round = 0; round < mostRounds && check(result.decidingBatch()); ++round)
        result = search();
    return result;
}

bool Forecast::check(std::int64_t batch)
{
    if (isExtrapolated() || isChecked(batch) || m_failures.contains(batch))
        return false;
    // A step that loops over its samples takes as long to trace as its batch is large.
    constexpr double mostEvents = 200'000;
    const auto atTwo = static_cast<double>(m_traces.at(2).events.size());
    const auto atThree = m_scalesExactly ? atTwo : static_cast<double>(m_traces.at(3).events.size());
    if ((atThree - atTwo) * static_cast<double>(batch) > mostEvents)
        return false;
    const Trace scaled = trace(batch);
    try {
        const bool differs = m_traces.emplace(batch, m_dryRun(batch)).first->second.events != scaled.events;
        if (differs)
            m_usages.clear();
        return differs;
    } catch (const Untraceable& reason) {
        m_failures[batch] = reason.what();
        return false;
    }
}

} // namespace tensorbench::memory
