// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/model_source.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/file_kind.h"
#include "core/base/input_file.h"
#include "core/base/installation.h"
#include "core/base/text.h"
#include "core/formats/checkpoints/checkpoint.h"
#include "core/formats/checkpoints/checkpoint_folder.h"
#include "core/formats/checkpoints/file_readers.h"
#include "core/model/config_reader.h"

#include <algorithm>

namespace tensorbench {
namespace {

namespace fs = std::filesystem;

/// Tells a config from weights, whatever the file is called. An index of shards counts as weights.
bool isConfigFile(const fs::path& path)
{
    return !isNamedAsWeights(path) && !isShardIndexName(path) &&
           sniffFormat(InputFile(path).read(sniffedBytes)) == FileFormat::Text;
}

void readConfigFile(const fs::path& path, ModelSource& source)
{
    source.document = readDocument(path);
    if (!source.document.is_object())
        badInput(
            "{} is neither a checkpoint nor a model config, which maps keys to values. Give a checkpoint, "
            "a config.json or a preset's name.",
            path.string());
    source.typedKeys.wholeFile = true;
    source.tokenizer = findFileIn(path.parent_path(), "tokenizer.json");
}

void readCheckpoint(const fs::path& path, ModelSource& source)
{
    source.checkpoint = std::make_shared<const Checkpoint>(openCheckpoint(path));
    if (source.checkpoint->config.is_object())
        source.document = source.checkpoint->config;
    source.tokenizer = findTokenizer(*source.checkpoint);
}

void readFolder(const fs::path& folder, WeightsUse use, ModelSource& source)
{
    const CheckpointChoice choice = chooseCheckpoint(folder);
    const auto config = findFileIn(folder, "config.json");
    // Fresh weights must not stand in for those of an unfinished download.
    if (choice.file || !config || (!choice.hasNoSignOfWeights && use == WeightsUse::IfPresent))
        return readCheckpoint(folder, source);
    readConfigFile(*config, source);
    if (!choice.hasNoSignOfWeights)
        source.weightsFault = choice.explanation;
}

/// Applies the overrides so that a key does not lose to another spelling or to a list that depends on it.
void overrideConfig(const std::vector<std::string>& overrides, ModelSource& source)
{
    const Json original = source.document;
    Json& document = source.document;
    applyOverrides(document, overrides);
    for (const auto& [key, value] : document.items()) {
        if (!original.contains(key))
            source.typedKeys.added.push_back(key);
    }
    const auto changed = [&](const char* key) {
        return document.value(key, Json()) != original.value(key, Json());
    };

    if (changed("rope_theta") && document.value("rope_parameters", Json()).is_object()) {
        const Json theta = document["rope_theta"];
        document["rope_parameters"]["rope_theta"] = theta;
    }
    if (changed("num_hidden_layers") && !changed("layer_types") && document.contains("layer_types")) {
        const Json& types = document["layer_types"];
        if (std::all_of(types.begin(), types.end(),
                        [](const Json& type) { return type == "full_attention"; }))
            document.erase("layer_types");
    }
}

} // namespace

Json ModelSource::completedDocument() const
{
    Json completed = document;
    if (!checkpoint || !describesTinyLiquid(document))
        return completed;
    for (const TensorView& tensor : checkpoint->weights()) {
        for (const auto& [tensorName, key] :
             {std::pair{"tok_emb.weight", "vocab_size"}, std::pair{"persona_emb.weight", "n_personas"}}) {
            if (tensor.path == tensorName && !tensor.shape.empty() &&
                ConfigReader(document, name).find(key) == nullptr)
                completed[key] = tensor.shape.front();
        }
    }
    return completed;
}

Json ModelSource::standardDocument() const
{
    Json standard = withStandardSpelling(completedDocument());
    for (const char* key : {"vocab_size", "n_personas"}) {
        if (findMember(document, key) == nullptr)
            standard.erase(key);
    }
    return standard;
}

ModelConfig ModelSource::config() const
{
    if (!checkpoint)
        return parseModelConfig(document, name, typedKeys);
    if (const auto reason = whyNotPlainWeights(*checkpoint))
        throw BadInput(*reason);
    const std::string origin = checkpoint->configPath.empty() ? name : checkpoint->configPath.string();
    return parseModelConfig(completedDocument(), origin, typedKeys);
}

std::vector<std::string> ModelSource::notes() const
{
    std::vector<std::string> notes = spellingNotes(document, name, typedKeys.wholeFile);
    if (checkpoint)
        notes.insert(notes.begin(), checkpoint->notes.begin(), checkpoint->notes.end());
    if (!weightsFault.empty())
        notes.push_back(weightsFault + " Only the config is used here.");
    return notes;
}

ModelSource openModel(const std::string& model, const std::vector<std::string>& overrides, WeightsUse use)
{
    ModelSource source;
    source.name = model;
    const fs::path path(model);
    std::error_code error;
    if (fs::is_directory(path, error)) {
        readFolder(path, use, source);
    } else if (fs::exists(path, error)) {
        if (isConfigFile(path))
            readConfigFile(path, source);
        else
            readCheckpoint(path, source);
    } else if (const auto preset = findPreset(model)) {
        readConfigFile(*preset, source);
    } else {
        badInput(
            "{}: there is no such file, folder or preset.{} Give a checkpoint, a config.json, or a preset "
            "such as gpt2 or llama-3.2-1b.",
            model, didYouMean(lowerCase(model), presetNames()));
    }
    if (source.document.size() > maxConfigKeys)
        badInput("{}: its config passes the limit of {} keys. Check that it is the right file.", model,
                 maxConfigKeys);
    overrideConfig(overrides, source);
    return source;
}

std::vector<std::string> presetNames()
{
    std::vector<std::string> names;
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(resourcesFolder() / "presets", error)) {
        if (entry.path().extension() == ".yaml")
            names.push_back(entry.path().stem().string());
    }
    std::ranges::sort(names);
    return names;
}

std::optional<fs::path> findPreset(const std::string& name)
{
    const auto spelling = [](const std::string& text) {
        return replaceAll(replaceAll(lowerCase(text), "-", ""), "_", "");
    };
    const std::string wanted = spelling(name) == "gpt2small" ? "gpt2" : spelling(name);
    for (const std::string& preset : presetNames()) {
        if (spelling(preset) == wanted)
            return resourcesFolder() / "presets" / (preset + ".yaml");
    }
    return std::nullopt;
}

} // namespace tensorbench
