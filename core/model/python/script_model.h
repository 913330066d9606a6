// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/tensor_view.h"
#include "core/model/model.h"
#include "core/model/python/probe.h"

#include <memory>

namespace tensorbench::scripts {

enum class Task {
    Detect,   ///< A script with make_batch is a language model if its batches are windows of token ids.
    Language, ///< A script that is not a language model is refused.
    Other,
};

struct ScriptSettings {
    /// What build(config) receives. `grad_checkpoint` is false unless it is set here.
    Json config = Json::object();
    std::string device = "auto";
    std::uint64_t seed = 0;
    Task task = Task::Language;
    /// Loaded into the model, also on reset(). Wrapper prefixes such as "module." may differ. A parameter
    /// that is missing or has another shape is a BadInput.
    std::vector<TensorView> weights{};
    std::string weightsOrigin{}; ///< Names the checkpoint in messages.
    /// Up to this many parameters, the model runs on one thread.
    std::int64_t singleThreadedUpTo = 0;
};

/// Starts a probe and builds the script's model in it.
std::unique_ptr<Model> openScriptModel(ProbeOptions probe, ScriptSettings settings);

} // namespace tensorbench::scripts
