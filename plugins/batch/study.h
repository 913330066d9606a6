// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "plugins/batch/config_verdict.h"
#include "plugins/batch/dry_runs.h"
#include "plugins/batch/pasted_settings.h"

#include <functional>

namespace tensorbench::memory {

/// Auto predicts, then confirms by real trials.
enum class Mode : std::uint8_t { Auto, Measure, Predict };

struct Question {
    Mode mode = Mode::Auto;
    Settings settings{};
    Target target{};
    std::vector<std::int64_t> batches{}; ///< The sizes to try. Without any, the exact limit is sought.
    std::int64_t ceiling = 0;
    std::optional<std::int64_t> globalBatch{};
    bool wantsAdvice = false;           ///< Lists other recipes even where this one fits.
    std::vector<std::int64_t> tokens{}; ///< For the batches of real trials.
    /// How long the two steps of a dry run's trace would take on the target. For the first time estimate.
    std::function<double(const Trace&)> expectedSeconds{};
    std::optional<ConfiguredRun> config{};
    PastedModel pastedModel{};
    bool wantsExplanation = true;     ///< The timeline, layers and tensors of the step at the answer.
    std::string snapshotPath{};       ///< Empty where no snapshot is wanted.
    Json parameters = Json::object(); ///< As the user gave them, before a config filled in the rest.
};

/// Finds the batch size, explains it, and reports to the job as it goes.
void runStudy(const Job& job, models::Sizer& model, DryRuns& dryRuns, const Question& question);

} // namespace tensorbench::memory
