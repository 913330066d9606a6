// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/models/model_config.h"

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tensorbench {

class Checkpoint;

/// What the user named as MODEL: a checkpoint, a config alone, or a preset.
struct ModelSource {
    std::string name; ///< The path or the preset, for messages.
    /// The config with the overrides applied, or an empty object. It need not be of a built-in family.
    Json document = Json::object();
    std::shared_ptr<const Checkpoint> checkpoint; ///< Null for a config or a preset.
    std::optional<std::filesystem::path> tokenizer; ///< The tokenizer.json that belongs to it.

    /// Throws BadInput unless the document describes a built-in model.
    ModelConfig config() const;
};

ModelSource openModel(const std::string& model, const std::vector<std::string>& overrides = {});
std::vector<std::string> presetNames();

} // namespace tensorbench
