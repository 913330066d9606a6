// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/training/training_plan.h"

#include <tensorbench/plugin.h>

namespace tensorbench::embedding {

/// Nothing without --train. Otherwise it refuses what cannot be trained, and adapts the experiment's output
/// type and memory.
std::optional<TrainingPlan> readTraining(const Job& job, Experiment& experiment);

/// An interpreter that has fbgemm_gpu: that of --python, or else the active one or the project's.
std::string fbgemmInterpreter(const Job& job);

} // namespace tensorbench::embedding
