// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/evaluation.h"

#include <set>
#include <string>

// What is measured on a grown model. The only part of growth that needs LibTorch.
namespace tensorbench::growth {

/// Takes a few steps on the validation data, and returns the tensors that got a gradient in none of them.
std::set<std::string> findDeadTensors(models::Model& model, const ValidationSet& set);

/// Told often how many more steps are done, and may throw.
using StepCounter = std::function<void(std::int64_t steps)>;

struct TrainingPlan {
    std::int64_t steps = 0;
    std::int64_t rows = 0;
    std::int64_t length = 0;
    double rate = 0;
    std::uint64_t seed = 0; ///< Equal seeds give equal batches.
};

struct TrainingPoint {
    std::int64_t step = 0;
    double seconds = 0; ///< Spent in training steps, without the evaluations.
    double loss = 0;
};

/// Trains with Adam, and reports the validation loss before the first step and up to ten times after it.
void trainAndValidate(models::Model& model, const TrainingPlan& plan, const ModelData& data,
                      const ValidationSet& validation, const StepCounter& onSteps,
                      const std::function<void(const TrainingPoint&)>& onPoint);

} // namespace tensorbench::growth
