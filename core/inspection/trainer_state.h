// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/checkpoints/checkpoint.h"

// What a training run recorded: Trainer's trainer_state.json, and an optimizer's state.
namespace tensorbench::inspection {

struct LoggedValue {
    std::int64_t step = 0;
    std::string metric; ///< "loss", "eval_loss", "learning_rate"
    double value = 0;
};

struct TrainerState {
    std::int64_t step = 0;
    std::int64_t plannedSteps = 0; ///< Zero if it is not recorded.
    std::optional<double> epoch{};
    std::vector<LoggedValue> history{};
    Json settings{}; ///< All but the history.
};

/// `document` is the content of a trainer_state.json. Throws BadInput, which names `origin`.
TrainerState parseTrainerState(Json document, const std::string& origin);

/// Whether a metric is the training loss or a validation loss, such as "eval_wiki_loss".
bool isLossCurve(std::string_view metric);

/// The tensors that an optimizer keeps under one name, such as "exp_avg", for all parameters.
struct OptimizerSlot {
    std::string name;
    std::string type;
    std::int64_t tensors = 0;
    std::int64_t elements = 0;
    std::uint64_t bytes = 0;
};

std::vector<OptimizerSlot> listOptimizerSlots(const Checkpoint& optimizer);

} // namespace tensorbench::inspection
