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
#include "core/model/python/libraries.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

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
    source.folder = fs::absolute(path).parent_path();
    source.tokenizer = findFileIn(path.parent_path(), "tokenizer.json");
}

void readCheckpoint(const fs::path& path, ModelSource& source)
{
    source.checkpoint = std::make_shared<const Checkpoint>(openCheckpoint(path));
    if (source.checkpoint->config.is_object())
        source.document = source.checkpoint->config;
    source.folder = fs::absolute(source.checkpoint->path).parent_path();
    source.tokenizer = findTokenizer(*source.checkpoint);
}

void readFolder(const fs::path& folder, WeightsUse use, ModelSource& source)
{
    const CheckpointChoice choice = chooseCheckpoint(folder);
    const auto config = findFileIn(folder, "config.json");
    if (config && choice.hasNoSignOfWeights && !choice.file)
        return readConfigFile(*config, source);
    try {
        readCheckpoint(folder, source);
    } catch (const BadInput& fault) {
        // Fresh weights must not stand in for those of an unfinished download.
        if (!config || use == WeightsUse::IfPresent)
            throw;
        source.checkpoint.reset();
        readConfigFile(*config, source);
        source.weightsFault = fault.what();
    }
}

/// The adapter_config.json of the adapter that a folder or a file of weights stands for.
std::optional<fs::path> findAdapterConfig(const fs::path& path)
{
    const std::optional<fs::path> weights = chooseCheckpoint(path).file;
    if (weights && !lowerCase(weights->filename().string()).starts_with("adapter_model."))
        return std::nullopt;
    return findFileIn(weights ? weights->parent_path() : path, "adapter_config.json");
}

void readPath(const fs::path& path, WeightsUse use, ModelSource& source)
{
    std::error_code error;
    if (const auto adapterConfig = findAdapterConfig(path)) {
        readConfigFile(*adapterConfig, source);
        if (!findMember(source.document, "peft_type"))
            badInput("{} has no peft_type. Use the file that PEFT saved.", adapterConfig->string());
        if (const CheckpointChoice choice = chooseCheckpoint(path);
            choice.file && !choice.explanation.empty())
            source.choiceNotes.push_back(choice.explanation);
    } else if (fs::is_directory(path, error)) {
        readFolder(path, use, source);
    } else if (isConfigFile(path)) {
        readConfigFile(path, source);
    } else {
        readCheckpoint(path, source);
    }
}

void readFromHub(WeightsUse use, const HubAccess& hub, ModelSource& source,
                 const std::string& revision = "main")
{
    models::HubRequest request{
        .weights = use == WeightsUse::IfPresent, .code = hub.needsCode, .revision = revision};
    if (request.weights)
        request.extras.assign(companionNames.begin(), companionNames.end());
    else if (hub.needsTokenizer)
        request.extras = {"tokenizer.json"};
    const fs::path folder = models::fetchFromHub(source.name, request, hub.context);
    if (const auto adapterConfig = findFileIn(folder, "adapter_config.json"))
        readConfigFile(*adapterConfig, source);
    else if (request.weights)
        readCheckpoint(folder, source);
    else
        readConfigFile(folder / "config.json", source);
    source.typedKeys.wholeFile = false;
}

/// A preset is never an adapter's base, because its weights are random.
ModelSource findBase(const std::string& name, const ModelSource& adapter, WeightsUse use,
                     const std::optional<HubAccess>& hub)
{
    constexpr const char* remedy = "Name the base model with --override base_model_name_or_path=MODEL.";
    if (name.empty())
        badInput("{} is an adapter that does not name its base model. {}", adapter.name, remedy);
    ModelSource base{.name = name, .checkpoint = {}, .tokenizer = {}};
    // A relative path starts where training ran, which is often a folder above the adapter.
    const fs::path folder = (adapter.folder / "").lexically_normal().parent_path();
    const std::array places{fs::path(name), folder / name, folder.parent_path() / name,
                            folder.parent_path().parent_path() / name};
    const auto* place = std::ranges::find_if(places, [&](const fs::path& path) {
        std::error_code error;
        return fs::exists(path, error) && !fs::equivalent(path, folder, error);
    });
    try {
        if (place != places.end()) {
            base.name = place->lexically_normal().string();
            readPath(*place, use, base);
        } else if (hub && (isHubName(name) || isHubName("org/" + name))) { // Older names have no owner.
            const Json& revision = memberOf(adapter.document, "revision");
            readFromHub(use, *hub, base, revision.is_string() ? revision.get<std::string>() : "main");
        } else {
            badInput("{}: there is no such file or folder.", name);
        }
        if (findMember(base.document, "peft_type"))
            badInput("{} is an adapter too.", base.name);
        if (use == WeightsUse::IfPresent && !base.checkpoint)
            badInput("{} has no weights.", base.name);
    } catch (const BadInput& fault) {
        badInput("{} is an adapter, and its base model does not open. {} {}", adapter.name, fault.what(),
                 remedy);
    }
    return base;
}

/// Turns a source whose document is an adapter's config into its base model with that adapter. Takes the
/// override that names the base out of `overrides`.
ModelSource withBase(const ModelSource& adapter, std::vector<std::string>& overrides, WeightsUse use,
                     const std::optional<HubAccess>& hub)
{
    const Json& named = memberOf(adapter.document, "base_model_name_or_path");
    std::string baseName = named.is_string() ? named.get<std::string>() : "";
    std::erase_if(overrides, [&](const std::string& setting) {
        constexpr std::string_view key = "base_model_name_or_path=";
        if (setting.starts_with(key))
            baseName = setting.substr(key.size());
        return setting.starts_with(key);
    });
    ModelSource source = findBase(baseName, adapter, use, hub);
    if (use == WeightsUse::IfPresent) {
        auto weights = findFileIn(adapter.folder, "adapter_model.safetensors");
        if (!weights)
            weights = findFileIn(adapter.folder, "adapter_model.bin");
        if (!weights)
            badInput("{} is an adapter without its adapter_model.safetensors. Get the adapter again.",
                     adapter.name);
        openCheckpoint(*weights); // Names the fault of a damaged file, before PEFT reads it.
    }
    source.adapter = Adapter{adapter.folder, adapter.document, std::exchange(source.name, adapter.name)};
    source.choiceNotes = adapter.choiceNotes;
    if (adapter.tokenizer)
        source.tokenizer = adapter.tokenizer;
    return source;
}

/// A list with an entry for each layer, such as layer_types, is cut or repeated to a new number of layers.
void resizeLayerLists(const Json& original, Json& document)
{
    const Json before = original.value("num_hidden_layers", Json());
    const Json after = document.value("num_hidden_layers", Json());
    if (before == after || !after.is_number_integer() || after > maxModelLayers)
        return;
    for (const auto& [key, list] : original.items()) {
        if (key.find("layer") == std::string::npos || !list.is_array() || list.empty() ||
            list.size() != before || document.value(key, Json()) != list)
            continue;
        document[key] = Json::array();
        for (std::int64_t layer = 0; layer < after; ++layer)
            document[key].push_back(list[static_cast<std::size_t>(layer) % list.size()]);
    }
}

} // namespace

void overrideConfig(const std::vector<std::string>& overrides, ModelSource& source)
{
    const Json original = source.document;
    Json& document = source.document;
    applyOverrides(document, overrides);
    source.changes = Json::diff(original, document);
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
    resizeLayerLists(original, document);
    if (original.value("text_config", Json()).is_object() && document["text_config"].is_object())
        resizeLayerLists(original["text_config"], document["text_config"]);
}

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
    if (adapter)
        throw Unimplemented(fmt::format("{} is an adapter, which the native engine cannot apply.", name));
    if (!checkpoint)
        return parseModelConfig(document, name, typedKeys);
    if (const auto reason = whyNotPlainWeights(*checkpoint))
        throw BadInput(*reason);
    const std::string origin = checkpoint->configPath.empty() ? name : checkpoint->configPath.string();
    return parseModelConfig(completedDocument(), origin, typedKeys);
}

std::optional<std::string> ModelSource::whyNotNative() const
{
    try {
        config();
        return std::nullopt;
    } catch (const Unimplemented& obstacle) {
        return obstacle.what();
    }
}

std::vector<std::string> ModelSource::notes() const
{
    std::vector<std::string> notes = spellingNotes(document, name, typedKeys.wholeFile);
    if (checkpoint)
        notes.insert(notes.begin(), checkpoint->notes.begin(), checkpoint->notes.end());
    notes.insert(notes.begin(), choiceNotes.begin(), choiceNotes.end());
    if (!weightsFault.empty())
        notes.push_back(weightsFault + " Only the config is used here.");
    return notes;
}

ModelSource findModel(const std::string& model, const std::vector<std::string>& overrides, WeightsUse use,
                      const std::optional<HubAccess>& hub)
{
    ModelSource source;
    source.name = model;
    const fs::path path(model);
    std::error_code error;
    if (fs::exists(path, error)) {
        readPath(path, use, source);
    } else if (constexpr std::string_view prefix = "timm:"; lowerCase(model).starts_with(prefix)) {
        source.document = {{"model_type", "timm"}, {"architecture", model.substr(prefix.size())}};
    } else if (const auto preset = findPreset(model)) {
        readConfigFile(*preset, source);
        source.isPreset = true;
    } else if (hub && isHubName(model)) {
        readFromHub(use, *hub, source);
    } else {
        badInput("{}: there is no such file, folder or preset.{} Give a checkpoint, a config.json, a preset "
                 "such as gpt2, "
                 "or a Hub name such as HuggingFaceTB/SmolLM2-135M.",
                 model, didYouMean(lowerCase(model), presetNames()));
    }
    // timm's own config.json has no model_type.
    if (source.document.contains("pretrained_cfg") && source.document.contains("architecture"))
        source.document["model_type"] = "timm";
    std::vector<std::string> configOverrides = overrides;
    if (!source.checkpoint && findMember(source.document, "peft_type"))
        source = withBase(source, configOverrides, use, hub);
    if (source.document.size() > maxConfigKeys)
        badInput("{}: its config passes the limit of {} keys. Check that it is the right file.", model,
                 maxConfigKeys);
    overrideConfig(configOverrides, source);
    return source;
}

bool isHubName(const std::string& name)
{
    const auto isWord = [](const std::string& part) {
        return !part.empty() && std::isalnum(static_cast<unsigned char>(part.front())) != 0 &&
               std::ranges::all_of(part, [](unsigned char c) {
                   return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
               });
    };
    const std::vector<std::string> parts = split(name, "/");
    const std::string extension = lowerCase(fs::path(name).extension().string());
    return parts.size() == 2 && std::ranges::all_of(parts, isWord) && !isNamedAsWeights(name) &&
           extension != ".json" && extension != ".yaml" && extension != ".yml";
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
