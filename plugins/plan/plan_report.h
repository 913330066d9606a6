// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/stopwatch.h"
#include "plugins/plan/plan.h"

#include <mutex>

namespace tensorbench::plan {

/// Shows a plan as its cells fill. While it exists, the cells change only through it, from any thread.
class PlanReport {
public:
    PlanReport(const Job& job, const BatchQuestions& questions, Plan& plan);

    /// Reports that work on a cell begins, and gives a copy to work on.
    Cell begin(std::size_t index, bool isBatch);
    void finish(std::size_t index, Cell cell);
    /// Sends the answer. Throws BadInput if no cell could be judged.
    void conclude();

private:
    void sendTable();
    void sendGrid(std::optional<std::int64_t> seq, std::int64_t gpus) const;
    std::vector<Json> rowOf(const Cell& cell) const;

    const Job& m_job;
    const BatchQuestions& m_questions;
    Plan& m_plan;
    std::mutex m_mutex;
    const Cell* m_recommended = nullptr;
    std::size_t m_partsDone = 0, m_partCount = 0;
    Stopwatch m_sinceSent;
};

} // namespace tensorbench::plan
