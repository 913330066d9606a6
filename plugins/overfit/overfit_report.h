// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/stopwatch.h"
#include "core/overfit/diagnosis.h"

#include <tensorbench/plugin.h>

namespace tensorbench {

/// Turns a diagnosis, as it goes, into the job's tables and charts.
class OverfitReport final : public overfit::DiagnosisObserver {
public:
    OverfitReport(const Job& job, const overfit::Subject& subject);

    void runStarted(const models::OptimizerChoice& optimizer, overfit::StepCount steps) override;
    void stepped(std::int64_t step, const models::Pass& pass) override;
    void runEnded(const overfit::Run& run) override;
    void checkStarted(std::string_view name) override;
    void checkEnded(const overfit::Findings& findings) override;
    void checkSettled(const overfit::CheckInfo& check, const overfit::Finding& finding) override;
    void suspect(const std::string& text) override;
    void checksWillTake(double seconds) override;
    void trained(const overfit::Run& run) override;
    void note(const std::string& text) override { m_job.log(text); }

    /// The answer and the exit status.
    void conclude(const overfit::Diagnosis& diagnosis) const;

private:
    void startCurves() const;
    void showLossChart(std::optional<double> threshold, bool logarithmic) const;
    void showTokens(const overfit::Fit& fit) const;
    void showTensors(const overfit::Run& run) const;
    void printStep(std::int64_t step, double loss) const;
    void showShallowCopy() const;
    void estimateTime(std::int64_t taken);
    std::string describeVerdict(const overfit::Diagnosis& diagnosis) const;
    void warnAbout(const overfit::Run& run) const;
    std::string describeFit(const overfit::Run& run) const;

    const Job& m_job;
    const overfit::Subject& m_subject;
    std::optional<std::int64_t> m_logEvery;
    /// The trainable tensors of each layer, in the model's order.
    std::vector<std::pair<std::string, std::vector<std::size_t>>> m_layers;
    std::vector<models::OptimizerChoice> m_tried;
    std::vector<std::string> m_suspicions;
    overfit::StepCount m_steps;
    Stopwatch m_runTime; ///< From the end of the first step, which also sets things up.
    double m_checkSeconds = 0;
    bool m_isTrained = false;
};

} // namespace tensorbench
