// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/overfit/diagnosis.h"

#include <tensorbench/plugin.h>

// How a training run is shown, in the diagnosis and in the sweep alike.
namespace tensorbench {

/// By this step the time of one is known, and the first one's set-up no longer dominates it.
inline constexpr std::int64_t estimateStep = 3;

std::string describeOptimizer(const models::OptimizerChoice& optimizer);
/// The options of a chart of the loss.
Json lossAxes(std::optional<double> threshold, bool logarithmic);
std::vector<Column> runColumns();
std::vector<Json> runRow(const overfit::Run& run, Json rate);

} // namespace tensorbench
