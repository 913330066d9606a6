// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/race.h"
#include "core/embedding/training/trainer.h"

namespace tensorbench::embedding {

/// One trainer's times for a step, in seconds, without the warm-up runs.
struct TrainingStanding {
    double median = 0; ///< Of the runs' medians, as are the two parts.
    StepSeconds parts{};
    double fastest = 0;
    double slowest = 0;
    double mean = 0;
    double meanForward = 0;
    Agreement output{}; ///< Of our forward pass only, as the rival's tables are its own.
    Agreement rows{};
};

struct TrainingResult {
    TrainingStanding ours;
    std::optional<TrainingStanding> rival;
    bool hasEvenBatches = true;
    /// The inputs of the step that was checked.
    Batch batch;
    std::vector<float> gradient;
};

/// Times our trainer, and the rival if there is one. Each run draws new batches, and the two train on them in
/// a random order, each after a few untimed steps that bring its own tables back into the caches. Each then
/// takes one more step, which is checked. The observer gets our median time.
TrainingResult raceTrainers(const TrainingProblem& problem, Trainer& ours, Trainer* rival,
                            const RequestSource& requests, const RaceRules& rules,
                            const RunObserver& observer, const Heartbeat& heartbeat);

} // namespace tensorbench::embedding
