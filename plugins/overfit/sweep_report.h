// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/stopwatch.h"
#include "core/overfit/diagnosis.h"

#include <tensorbench/plugin.h>

namespace tensorbench {

/// Shows a run for each learning rate.
class SweepReport final : public overfit::TrainingObserver {
public:
    SweepReport(const Job& job, std::vector<double> rates, double threshold);

    void runStarted(const models::OptimizerChoice& optimizer, overfit::StepCount steps) override;
    void stepped(std::int64_t step, const models::Pass& pass) override;
    void runEnded(const overfit::Run& run) override;

private:
    const Job& m_job;
    std::vector<double> m_rates;
    std::size_t m_finished = 0;
    std::int64_t m_steps = 0;
    Stopwatch m_time;
};

} // namespace tensorbench
