// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/experiment.h"
#include "core/embedding/training/optimizer.h"

namespace tensorbench::embedding {

/// What training adds to an experiment. Each optimizer is timed on all of its configurations.
struct TrainingPlan {
    std::vector<Optimizer> optimizers;
    bool racesFbgemm = false;
    bool savesSample = false;

    /// The memory that training needs beyond that of the lookup: optimizer state, gradients, the threads'
    /// working memory, the check, and any copies of the tables.
    double extraBytes(const Shapes& shapes, const Configuration& configuration, int batchesPerRun) const;
};

std::int64_t optimizerStateBytes(const Shapes& shapes, Optimizer optimizer);

} // namespace tensorbench::embedding
