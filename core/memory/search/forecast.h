// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/trace/scaling.h"
#include "core/memory/search/search.h"
#include "core/memory/workload.h"

namespace tensorbench::memory {

/// Predicts the memory of one workload and its settings at any batch size, from the traces of a few.
class Forecast {
public:
    /// From dry runs. Throws Untraceable. The workload must outlive the forecast.
    Forecast(Workload& workload, const Settings& settings, const Target& target);
    /// From real runs.
    Forecast(TracesByBatch traces, Target target);

    bool isExtrapolated() const { return !m_dryRun; }
    Trace trace(std::int64_t batch) const { return scaleTrace(m_traces, batch); }
    Usage usage(std::int64_t batch) const { return usageOn(m_target, trace(batch)); }

    /// The largest batch that fits the target, or that would with another limit. Runs nothing.
    SearchResult search(std::int64_t ceiling, std::optional<std::int64_t> limit = std::nullopt) const;
    /// Like search(), but the answer rests on a dry run of that very size.
    SearchResult searchAndCheck(std::int64_t ceiling);
    /// Replaces scaling by a dry run at this size, where one is possible. True if scaling was wrong.
    bool check(std::int64_t batch);

private:
    Target m_target;
    std::function<Trace(std::int64_t batch)> m_dryRun;
    TracesByBatch m_traces;
};

} // namespace tensorbench::memory
