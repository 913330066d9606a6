// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/scripts/model.h"
#include "core/scripts/probe.h"

#include <memory>

namespace tensorbench::scripts {

/// A checkpoint's tensors, read one at a time so that no second copy of the model is held.
struct WeightSource {
    std::string origin{}; ///< Names the checkpoint in messages.
    std::vector<std::string> names{};
    std::function<at::Tensor(const std::string& name)> read{};
};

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
    std::optional<WeightSource> weights{};
};

/// Starts a probe and builds the script's model in it.
std::unique_ptr<Model> openScriptModel(ProbeOptions probe, ScriptSettings settings);

} // namespace tensorbench::scripts
