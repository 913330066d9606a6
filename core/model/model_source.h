// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/model_config.h"
#include "core/model/run_context.h"

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tensorbench {

struct Checkpoint;

/// A PEFT adapter, which changes the model that the rest of a ModelSource describes.
struct Adapter {
    std::filesystem::path folder;
    Json config;        ///< Its adapter_config.json.
    std::string base{}; ///< The path or Hub name at which its base model was found.
};

/// What the user named as MODEL: a checkpoint, a config alone, an adapter, a preset or a Hub name.
struct ModelSource {
    std::string name;               ///< As the user gave it, for messages.
    std::filesystem::path folder{}; ///< That of its config, where its own code would be.
    /// The config with the overrides applied, or an empty object. It may be of any family.
    Json document = Json::object();
    std::shared_ptr<const Checkpoint> checkpoint;   ///< Null for a config or a preset.
    std::optional<std::filesystem::path> tokenizer; ///< The tokenizer.json that belongs to it.
    TypedKeys typedKeys{};
    Json changes = Json::array(); ///< What the overrides did to the config, as a JSON patch.
    std::string weightsFault{};   ///< What is wrong with weights that were not needed.
    /// Only the Python engine applies it. A tool that takes the weights in another way must refuse it.
    std::optional<Adapter> adapter{};
    std::vector<std::string> choiceNotes{}; ///< Which of a folder's adapters was taken.
    bool isPreset = false;

    /// The document, with those of TinyLiquid's sizes that only its weights tell.
    Json completedDocument() const;
    /// The document of a native model, spelled as transformers needs it.
    Json standardDocument() const;
    /// Throws BadInput unless the document describes a model of the native engine.
    ModelConfig config() const;
    /// The feature that the native engine lacks for this model, if any. Throws BadInput for a faulty config.
    std::optional<std::string> whyNotNative() const;
    /// What the user should know of how it was opened, such as which of several checkpoints was taken.
    std::vector<std::string> notes() const;
};

enum class WeightsUse { IfPresent, None };

struct HubAccess {
    RunContext context;
    bool needsTokenizer = false; ///< Even where no weights are used.
    bool needsCode = false;
};

/// An existing path wins over a preset, and a preset over the Hub, which is asked only if `hub` is given.
/// For an adapter, the overrides change its base model's config, and `base_model_name_or_path` names the
/// base.
ModelSource findModel(const std::string& model, const std::vector<std::string>& overrides = {},
                      WeightsUse use = WeightsUse::IfPresent, const std::optional<HubAccess>& hub = {});
/// Applies the overrides, also to the other spellings of their keys and to the lists that depend on them.
void overrideConfig(const std::vector<std::string>& overrides, ModelSource& source);
/// "org/name", unless it has the extension of a config or of weights.
bool isHubName(const std::string& name);
std::vector<std::string> presetNames();
/// The config file of a preset, whose name may be in any letter case.
std::optional<std::filesystem::path> findPreset(const std::string& name);

} // namespace tensorbench
