// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/models/model_source.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/base/mapped_file.h"
#include "core/base/text.h"
#include "core/formats/checkpoint.h"

#include <algorithm>

namespace tensorbench {
namespace {

namespace fs = std::filesystem;

/// Tells a config from weights, whatever the file is called. An index of shards counts as weights.
bool isConfigFile(const fs::path& path)
{
    const MappedFile file(path);
    const std::string_view start = file.text().substr(0, 512);
    const bool isUtf16 = start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff");
    const bool isBinary = std::ranges::any_of(start, [](char byte) { return byte >= 0 && byte < '\t'; });
    if (isBinary && !isUtf16)
        return false;
    const std::string extension = lowerCase(path.extension().string());
    const bool isNamedAsWeights = extension == ".pt" || extension == ".pth" || extension == ".bin" ||
                                  extension == ".safetensors" || extension == ".ckpt";
    return !isNamedAsWeights && file.text().find("\"weight_map\"") == std::string_view::npos;
}

void readConfigFile(const fs::path& path, ModelSource& source)
{
    source.document = readDocument(path);
    if (!source.document.is_object())
        badInput(
            "{} is neither a checkpoint nor a model config, which maps keys to values. Give a checkpoint, "
            "a config.json or a preset's name.",
            path.string());
    if (const fs::path tokenizer = path.parent_path() / "tokenizer.json"; fs::exists(tokenizer))
        source.tokenizer = tokenizer;
}

void readCheckpoint(const fs::path& path, ModelSource& source)
{
    source.checkpoint = std::make_shared<const Checkpoint>(openCheckpoint(path));
    if (source.checkpoint->config.is_object())
        source.document = source.checkpoint->config;
    source.tokenizer = findTokenizer(*source.checkpoint);
}

/// Applies the overrides so that a key does not lose to another spelling or to a list that depends on it.
void overrideConfig(const std::vector<std::string>& overrides, ModelSource& source)
{
    const Json original = source.document;
    Json& document = source.document;
    applyOverrides(document, overrides);
    for (const auto& [key, value] : document.items()) {
        if (!original.contains(key))
            source.addedKeys.push_back(key);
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
            if (tensor.path == tensorName && !tensor.shape.empty() && completed.value(key, Json()).is_null())
                completed[key] = tensor.shape.front();
        }
    }
    return completed;
}

ModelConfig ModelSource::config() const
{
    if (!checkpoint)
        return parseModelConfig(document, name, addedKeys);
    if (const auto reason = whyNotPlainWeights(*checkpoint))
        throw BadInput(*reason);
    const std::string origin = checkpoint->configPath.empty() ? name : checkpoint->configPath.string();
    return parseModelConfig(completedDocument(), origin, addedKeys);
}

std::vector<std::string> ModelSource::notes() const
{
    return checkpoint ? checkpoint->notes : std::vector<std::string>();
}

ModelSource openModel(const std::string& model, const std::vector<std::string>& overrides)
{
    ModelSource source;
    source.name = model;
    const fs::path path(model);
    std::error_code error;
    if (fs::is_directory(path, error)) {
        if (!findCheckpointFile(path) && fs::exists(path / "config.json", error))
            readConfigFile(path / "config.json", source);
        else
            readCheckpoint(path, source);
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
