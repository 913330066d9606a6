// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/lookup.h"
#include "core/embedding/training/optimizer.h"

#include <vector>

namespace tensorbench::embedding {

/// A lookup with pooled fp32 output, whose tables are then updated in place.
struct TrainingProblem {
    Problem lookup;
    Optimizer optimizer = Optimizer::Sgd;
};

struct StepSeconds {
    double forward = 0;
    double backward = 0; ///< Includes the update.

    double total() const { return forward + backward; }
};

/// Row numbers for each table, in ascending order.
using RowLists = std::vector<std::vector<std::int32_t>>;

/// The listed rows, one table after another.
struct RowValues {
    std::vector<float> values;
    std::vector<float> states; ///< One for each row. Empty for SGD.
};

/// One implementation of the training step. It has its own tables and optimizer state.
class Trainer {
public:
    Trainer() = default;
    Trainer(const Trainer&) = delete;
    Trainer& operator=(const Trainer&) = delete;
    virtual ~Trainer() = default;

    /// The output of a forward pass alone.
    virtual std::vector<float> lookUp(const Batch& batch) = 0;
    /// Takes a step on each batch. `gradient` is as long as the largest output. It changes its sign after
    /// every step, which keeps the tables from drifting, and leaves it in the cache as the layers above
    /// would.
    virtual std::vector<StepSeconds> train(std::span<const Batch> batches, std::vector<float> gradient) = 0;
    virtual RowValues read(const RowLists& rows) = 0;
};

} // namespace tensorbench::embedding
