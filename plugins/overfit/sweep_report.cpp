// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/overfit/sweep_report.h"

#include "plugins/overfit/run_report.h"

#include <fmt/format.h>

namespace tensorbench {

SweepReport::SweepReport(const Job& job, std::vector<double> rates, double threshold)
    : m_job(job), m_rates(std::move(rates))
{
    job.table("sweep", "Sweep losses",
              {{"lr", "", "Learning rate"}, {"step", "", "Step"}, {"loss", "", "Loss"}});
    job.table("sweep_rates", "Learning-rate sweep", runColumns());
    job.chart({.id = "sweep",
               .kind = "line",
               .title = "Loss by learning rate",
               .table = "sweep",
               .x = "step",
               .y = {"loss"},
               .series = "lr",
               .options = lossAxes(threshold, threshold > 0)});
}

void SweepReport::runStarted(const models::OptimizerChoice& /*optimizer*/, overfit::StepCount steps)
{
    m_steps = steps.expected;
}

void SweepReport::stepped(std::int64_t step, const models::Pass& pass)
{
    const double rate = m_rates.at(m_finished);
    m_job.row("sweep", {rate, step, pass.loss});
    const double done =
        (static_cast<double>(m_finished) + static_cast<double>(step + 1) / static_cast<double>(m_steps)) /
        static_cast<double>(m_rates.size());
    if (m_finished == 0 && step == estimateStep)
        m_job.estimate(m_time.seconds() * (1 - done) / done);
    if (step % 10 == 0)
        m_job.progress(done, fmt::format("Sweeping: rate {:g}", rate));
}

void SweepReport::runEnded(const overfit::Run& run)
{
    m_job.row("sweep_rates", runRow(run, m_rates.at(m_finished++)));
}

} // namespace tensorbench
