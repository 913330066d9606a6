// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/trace/description.h"
#include "plugins/batch/conclusion.h"

namespace tensorbench::memory {

/// Turns a study's findings into tables, charts and figures. docs/batch.md lists them.
class StudyReport {
public:
    StudyReport(const Job& job, const Question& question, const models::Sizer& model);

    void extrapolated(const std::string& reason, const TracesByBatch& traces) const;
    void prediction(std::int64_t batch, const Usage& usage, const Trace& trace);
    void trial(const Trial& trial);
    void sequence(std::int64_t seq, std::int64_t maxBatch);
    /// A later explanation or conclusion replaces the earlier one.
    void explain(const Trace& trace, std::int64_t batch, Source source) const;
    void conclude(const Conclusion& conclusion) const;

private:
    void addRow(const Trial& trial, Source source) const;
    void addBreakdown(std::int64_t batch, const Trace& trace, Source source);
    void showThroughput() const;
    void showMoments(const Trace& trace) const;
    void showLayers(const Trace& trace, const std::string& subject) const;
    void showPeakTensors(const Trace& trace, const Descriptions& descriptions,
                         const std::string& subject) const;
    void showRemedies(const Conclusion& conclusion) const;
    void showFigures(const Conclusion& conclusion) const;
    void showAdvice(const Conclusion& conclusion) const;
    Column throughputColumn() const;
    Json throughput(std::int64_t batch, std::optional<double> secondsPerStep, bool inTokens) const;

    const Job& m_job;
    const Question& m_question;
    const models::Sizer& m_model;
    std::map<std::int64_t, Json> m_breakdowns;
    bool m_hasSequences = false;
};

} // namespace tensorbench::memory
