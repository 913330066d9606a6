// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/optional_json.h"
#include "core/base/stopwatch.h"
#include "core/inspection/adapter.h"
#include "core/inspection/inventory.h"

// The parts of the report beyond the list of tensors. Each returns its finding as a sentence.
namespace tensorbench::inspection {

std::string reportStatistics(const Job& job, std::vector<TensorView> tensors);
std::string reportHistogram(const Job& job, const TensorView& tensor);
std::string reportComparison(const Job& job, const Checkpoint& first, const Checkpoint& second);

std::string reportAdapter(const Job& job, const Adapter& adapter);
/// Empty unless the checkpoint is a Trainer's. Appends its settings and its optimizer's to `metadata`.
std::string reportTrainer(const Job& job, const Checkpoint& checkpoint, MetadataRows& metadata);

/// "1 tensor", "2 tensors"
inline std::string counted(std::uint64_t count, const std::string& noun)
{
    return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

/// Sends progress and an estimate a few times a second, and stops the job when asked.
class Pace {
public:
    Pace(const Job& job, std::string activity) : m_job(job), m_activity(std::move(activity)) {}

    void reached(std::uint64_t done, std::uint64_t total)
    {
        m_job.throwIfStopped();
        if (m_sinceSent.seconds() < 0.2 || done == 0)
            return;
        m_sinceSent.restart();
        const double fraction = static_cast<double>(done) / static_cast<double>(total);
        m_job.progress(fraction, m_activity);
        m_job.estimate(m_sinceStart.seconds() * (1 - fraction) / fraction);
    }

private:
    const Job& m_job;
    std::string m_activity;
    Stopwatch m_sinceStart;
    Stopwatch m_sinceSent;
};

/// Sends a table's rows in batches: soon enough to fill the window live, and few enough for a million rows.
class RowBatches {
public:
    RowBatches(const Job& job, std::string table) : m_job(job), m_table(std::move(table)) {}

    void add(std::vector<Json> cells)
    {
        m_rows.push_back(std::move(cells));
        if (m_rows.size() >= 2000 || m_sinceSent.seconds() > 0.1)
            send();
    }
    void send()
    {
        m_job.rows(m_table, std::exchange(m_rows, Json::array()));
        m_job.throwIfStopped();
        m_sinceSent.restart();
    }

private:
    const Job& m_job;
    std::string m_table;
    Json m_rows = Json::array();
    Stopwatch m_sinceSent;
};

} // namespace tensorbench::inspection
