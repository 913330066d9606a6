// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "plugins/batch/dry_runs.h"
#include "plugins/plan/cell.h"

#include <map>

namespace tensorbench::plan {

/// Fills in cells from one engine's traces. Cells that share traces should follow each other.
class Solver {
public:
    Solver(const Job& job, const BatchQuestions& questions, models::Sizer& model);
    Solver(const Solver&) = delete;
    Solver& operator=(const Solver&) = delete;

    /// The largest batch and its speed, under the best of the cell's recipes.
    void findBatch(Cell& cell);
    void findLongestSequence(Cell& cell);

private:
    Cell tried(Cell cell, const Recipe& recipe);
    void search(Cell& cell);
    double leastBytesOf(memory::Settings settings) const;

    const Job& m_job;
    const BatchQuestions& m_questions;
    models::Sizer& m_model;
    memory::DryRuns m_dryRuns;
    memory::DryRun m_dryRun;
    /// Steps that could not be traced, so that no other card waits for the same failure.
    std::map<memory::Settings, std::string> m_untraceable;
};

} // namespace tensorbench::plan
