// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/kernels/reference.h"
#include "core/embedding/training/trainer.h"

namespace tensorbench::embedding {

/// Takes one step, and compares the batch's rows and their optimizer state with a plain update in double
/// precision. With Arithmetic::Half, the change to a value may be rounded to fp16 before it is subtracted.
/// The error that it reports is that of the rows.
Agreement checkStep(Trainer& trainer, const TrainingProblem& problem, const Batch& batch,
                    const std::vector<float>& gradient, Arithmetic arithmetic, const Heartbeat& heartbeat);

} // namespace tensorbench::embedding
