// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/model_config.h"

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tensorbench {

struct Checkpoint;

/// What the user named as MODEL: a checkpoint, a config alone, or a preset.
struct ModelSource {
    std::string name; ///< The path or the preset, for messages.
    /// The config with the overrides applied, or an empty object. It need not be of a built-in family.
    Json document = Json::object();
    std::shared_ptr<const Checkpoint> checkpoint;   ///< Null for a config or a preset.
    std::optional<std::filesystem::path> tokenizer; ///< The tokenizer.json that belongs to it.
    TypedKeys typedKeys{};
    std::string weightsFault{}; ///< What is wrong with weights that were not needed.

    /// The document, with those of TinyLiquid's sizes that only its weights tell.
    Json completedDocument() const;
    /// The document of a built-in model, spelled as transformers needs it.
    Json standardDocument() const;
    /// Throws BadInput unless the document describes a built-in model.
    ModelConfig config() const;
    /// What the user should know of how it was opened, such as which of several checkpoints was taken.
    std::vector<std::string> notes() const;
};

enum class WeightsUse { IfPresent, None };

ModelSource openModel(const std::string& model, const std::vector<std::string>& overrides = {},
                      WeightsUse use = WeightsUse::IfPresent);
std::vector<std::string> presetNames();
/// The config file of a preset, whose name may be in any letter case.
std::optional<std::filesystem::path> findPreset(const std::string& name);

} // namespace tensorbench
