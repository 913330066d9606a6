// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/search/forecast.h"

#include <algorithm>

namespace tensorbench::memory {

Forecast::Forecast(const DryRun& dryRun, const Settings& settings, const Target& target)
    : m_target(target),
      m_dryRun([dryRun, settings, target](std::int64_t batch) { return dryRun(settings, batch, target); })
{
    for (const std::int64_t batch : {2, 3})
        m_traces[batch] = m_dryRun(batch);
}

Forecast::Forecast(TracesByBatch traces, Target target)
    : m_target(std::move(target)), m_traces(std::move(traces))
{
}

SearchResult Forecast::search(std::int64_t ceiling, std::optional<std::int64_t> limit) const
{
    Target target = m_target;
    target.limit = limit.value_or(target.limit);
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
    if (isExtrapolated() || m_traces.contains(batch) || m_failures.contains(batch))
        return false;
    // A step that loops over its samples takes as long to trace as its batch is large.
    constexpr double mostEvents = 200'000;
    const auto atTwo = static_cast<double>(m_traces.at(2).events.size());
    const auto atThree = static_cast<double>(m_traces.at(3).events.size());
    if ((atThree - atTwo) * static_cast<double>(batch) > mostEvents)
        return false;
    const Trace scaled = trace(batch);
    try {
        return m_traces.emplace(batch, m_dryRun(batch)).first->second.events != scaled.events;
    } catch (const Untraceable& reason) {
        m_failures[batch] = reason.what();
        return false;
    }
}

} // namespace tensorbench::memory
