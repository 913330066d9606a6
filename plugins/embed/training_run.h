// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/training/training_plan.h"

#include <tensorbench/plugin.h>

namespace tensorbench::embedding {

/// Times a training step in each configuration, with each optimizer, and reports the results.
void runTraining(const Job& job, const Experiment& experiment, const TrainingPlan& plan);

} // namespace tensorbench::embedding
