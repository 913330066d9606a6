// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/search/search.h"
#include "core/memory/trace/scaling.h"
#include "core/memory/trial.h"

namespace tensorbench::memory {

/// Predicts the memory of one model and its settings at any batch size, from the traces of a few.
class Forecast {
public:
    /// From dry runs. Throws Untraceable. A step `isUniform` if its code treats all batch sizes above one
    /// alike, as a library's does. Two distant sizes then stand for all.
    Forecast(const DryRun& dryRun, const Settings& settings, const Target& target, bool isUniform = false);
    /// From dry runs at any size that the tensors grow with, which then takes the place of the batch. If they
    /// grow linearly from 2 to `distant`, those two stand for all.
    Forecast(std::function<Trace(std::int64_t size)> dryRun, Target target,
             std::optional<std::int64_t> distant);
    /// From real runs.
    Forecast(TracesByBatch traces, Target target);

    bool isExtrapolated() const { return !m_dryRun; }
    bool isUniform() const { return m_scalesExactly; }
    Trace trace(std::int64_t batch) const { return scaleTrace(m_traces, batch); }
    Usage usage(std::int64_t batch) const;
    /// The estimated speed on one GPU. Unknown for a card without published peaks.
    std::optional<double> samplesPerSecond(std::int64_t batch) const;

    /// The largest batch that fits the target, or that would with another limit. Runs nothing.
    SearchResult search(std::int64_t ceiling, std::optional<std::int64_t> limit = std::nullopt) const;
    /// Repeats `search` until its answer rests on a dry run of that very size, where one is possible.
    SearchResult searchAndCheck(const std::function<SearchResult()>& search);
    /// Replaces scaling by a dry run at this size, where one is possible. True if scaling was wrong.
    bool check(std::int64_t batch);
    bool isChecked(std::int64_t batch) const
    {
        return m_traces.contains(batch) || (m_scalesExactly && batch > 1);
    }
    /// Why the dry run at this size failed. Empty if none did.
    std::string checkFailure(std::int64_t batch) const
    {
        return m_failures.contains(batch) ? m_failures.at(batch) : "";
    }

private:
    /// For a step that scales exactly: trace(batch) but for its work, without a copy of its spans.
    const Trace& resizedTo(std::int64_t batch) const;

    Target m_target;
    std::function<Trace(std::int64_t batch)> m_dryRun;
    TracesByBatch m_traces;
    std::map<std::int64_t, std::string> m_failures;
    bool m_scalesExactly = false;
    mutable std::map<std::int64_t, Usage> m_usages;
    mutable Trace m_resized;
    mutable std::vector<std::int64_t> m_growth; ///< Of each event, for each sample.
};

} // namespace tensorbench::memory
