// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/search/forecast.h"

#include <algorithm>
#include <utility>

namespace tensorbench::memory {
namespace {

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
    : m_target(target),
      m_dryRun([dryRun, settings, target](std::int64_t batch) { return dryRun(settings, batch, target); })
{
    m_traces[2] = m_dryRun(2);
    if (isUniform) {
        // The same size for every card, so that its trace is found in the cache.
        constexpr std::int64_t distant = 47;
        m_traces[distant] = m_dryRun(distant);
        m_scalesExactly = growsLinearly(m_traces.at(2), 2, m_traces.at(distant), distant);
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
        m_usages[batch] = usageOn(m_target, trace(batch));
    return m_usages.at(batch);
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
