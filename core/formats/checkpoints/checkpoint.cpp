// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/checkpoints/checkpoint.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/file_kind.h"
#include "core/base/input_file.h"
#include "core/formats/checkpoints/checkpoint_folder.h"
#include "core/formats/checkpoints/file_readers.h"
#include "core/formats/checkpoints/torchao.h"
#include "core/formats/checkpoints/weight_names.h"
#include "core/formats/format_limits.h"

#include <climits>
#include <unordered_map>
#include <unordered_set>

namespace tensorbench {

namespace {

bool isFile(const std::filesystem::path& path)
{
    std::error_code ignored;
    return std::filesystem::is_regular_file(path, ignored);
}

Checkpoint openFile(const std::filesystem::path& path, Formats formats = Formats::Loadable)
{
    std::error_code ignored;
    if (std::filesystem::is_symlink(path, ignored) && !std::filesystem::exists(path, ignored))
        badInput("{} is a link to a missing file, as after an unfinished download or a copy out of the "
                 "Hugging Face "
                 "cache. Get the model again.",
                 path.string());
    const Storage file = Storage::ofFile(path);
    Checkpoint checkpoint = formats == Formats::All && isDistributedIndexName(path) &&
                                    sniffFormat(file.text()) == FileFormat::Pickle
                                ? readDistributedIndex(file, path.parent_path(), path.string())
                                : readCheckpointFile(file, path.string(), formats);
    checkpoint.path = path;
    checkpoint.files.insert(checkpoint.files.begin(), path);
    return checkpoint;
}

/// Joins the parts of a split GGUF model. The first has the metadata.
Checkpoint openGgufParts(const std::filesystem::path& given)
{
    const std::vector<std::filesystem::path> parts = ggufParts(given);
    if (const auto missing = std::ranges::find_if_not(parts, isFile); missing != parts.end()) {
        Checkpoint alone = openFile(given, Formats::All);
        alone.notes.push_back(
            fmt::format("{} is one of {} parts of a model, and is listed alone because {} is missing.",
                        given.string(), parts.size(), missing->filename().string()));
        return alone;
    }
    Checkpoint whole = openFile(parts.front(), Formats::All);
    for (const std::filesystem::path& part : std::span(parts).subspan(1)) {
        std::ranges::move(openFile(part, Formats::All).tensors, std::back_inserter(whole.tensors));
        whole.files.push_back(part);
    }
    return whole;
}

/// Refuses a path that leaves the index's folder. The shard itself may be a link, as in the Hugging Face
/// cache.
std::filesystem::path shardPath(const std::filesystem::path& index, const std::string& name)
{
    const std::filesystem::path relative(name);
    bool staysInside =
        relative.is_relative() && relative.has_filename() && name.find('\0') == std::string::npos;
    std::filesystem::path path = index.parent_path();
    for (const std::filesystem::path& part : relative) {
        std::error_code ignored;
        const bool isLinkedFolder = path != index.parent_path() && std::filesystem::is_symlink(path, ignored);
        staysInside = staysInside && part != ".." && !isLinkedFolder;
        if (!staysInside)
            break;
        path /= part;
    }
    if (!staysInside)
        badInput("{} names the shard '{}', which is outside its folder. Shards must lie beside their index.",
                 index.string(), name);
    return path;
}

/// Normalises the name, so that spellings such as "./a" and "././a" do not read one shard many times.
std::string shardName(const Json& entry)
{
    const auto& name = entry.get_ref<const std::string&>();
    if (name.find('/') == std::string::npos || name.size() > PATH_MAX || name.find("..") != std::string::npos)
        return name;
    return std::filesystem::path(name).lexically_normal();
}

/// The names of the tensors in each shard.
std::map<std::string, std::vector<std::string>> shardContents(const Json& weightMap,
                                                              const std::string& origin)
{
    const auto isText = [](const Json& value) { return value.is_string(); };
    if (!weightMap.is_object() || weightMap.empty() ||
        !std::all_of(weightMap.begin(), weightMap.end(), isText))
        badInput(
            "{} is not an index of shards: it needs a weight_map from tensors to files. Get the file again.",
            origin);
    std::map<std::string, std::vector<std::string>> contents;
    for (const auto& [tensor, shard] : weightMap.items()) {
        contents[shardName(shard)].push_back(tensor);
        if (contents.size() > limits::shards)
            badInput("{} passes the limit of {} shards. Save the model in larger ones.", origin,
                     limits::shards);
    }
    return contents;
}

Checkpoint openShards(const std::filesystem::path& indexPath)
{
    const std::string origin = indexPath.string();
    const Json index = readDocument(indexPath, DocumentSize::Large);
    const auto contents = shardContents(memberOf(index, "weight_map"), origin);
    std::unordered_map<std::string_view, std::string_view> homes;
    for (const auto& [name, promised] : contents) {
        for (const std::string& tensor : promised)
            homes.emplace(tensor, name);
        if (!isFile(shardPath(indexPath, name)))
            badInput("The shard {} is missing, one of {} that {} lists. Download it into the same folder.",
                     name, contents.size(), origin);
    }

    Checkpoint whole;
    whole.path = indexPath;
    std::unordered_set<std::string> found;
    for (const auto& [name, promised] : contents) {
        Checkpoint shard = openFile(shardPath(indexPath, name));
        for (TensorView& tensor : shard.tensors) {
            const auto home = homes.find(tensor.path);
            if ((home == homes.end() || home->second == name) && found.insert(tensor.path).second)
                whole.tensors.push_back(std::move(tensor));
        }
        for (const std::string& tensor : promised) {
            if (!found.contains(tensor))
                badInput("{} lacks the tensor '{}' that the index places there: the files are of different "
                         "versions. "
                         "Get the model again.",
                         shard.path.string(), tensor);
        }
        if (whole.files.empty()) {
            whole.format = shard.format == CheckpointFormat::Safetensors
                               ? CheckpointFormat::SafetensorsSharded
                               : CheckpointFormat::TorchSharded;
            whole.metadata = std::move(shard.metadata);
        }
        whole.hasQuantisedTensors |= shard.hasQuantisedTensors;
        whole.files.push_back(shard.path);
    }
    return whole;
}

/// Opens the file, with the others that make up its model.
Checkpoint openWhole(const std::filesystem::path& file, Formats formats)
{
    if (isShardIndexName(file))
        return openShards(file);
    return formats == Formats::All && ggufParts(file).size() > 1 ? openGgufParts(file)
                                                                 : openFile(file, formats);
}

/// The config.json of a Hugging Face model must be readable. Beside any other file it may be unrelated.
void readConfigBeside(Checkpoint& checkpoint)
{
    const auto beside = findFileIn(checkpoint.path.parent_path(), "config.json");
    if (!beside)
        return;
    const bool belongs = isHuggingFaceWeightsName(checkpoint.path);
    try {
        Json config = readDocument(*beside);
        if (!config.is_object())
            badInput("{} is not a model's config: it should be a JSON object.", beside->string());
        checkpoint.config = std::move(config);
        checkpoint.configPath = *beside;
        if (!belongs)
            checkpoint.notes.push_back(
                fmt::format("{} has no config of its own, so {} was taken as its config.",
                            checkpoint.path.filename().string(), beside->string()));
    } catch (const BadInput& error) {
        if (belongs)
            throw;
        checkpoint.notes.push_back(fmt::format("The config.json beside {} was not used. {}",
                                               checkpoint.path.filename().string(), error.what()));
    }
}

void readConfigInHeader(Checkpoint& checkpoint)
{
    const Json text = checkpoint.metadata.values.value("config", Json());
    if (!text.is_string() || !text.get_ref<const std::string&>().starts_with('{'))
        return;
    try {
        checkpoint.config =
            parseDocument(text.get<std::string>(), fmt::format("The config in {}", checkpoint.path.string()));
        checkpoint.configKey = "config";
    } catch (const BadInput& error) {
        checkpoint.notes.emplace_back(error.what());
    }
}

void findConfig(Checkpoint& checkpoint)
{
    if (checkpoint.format == CheckpointFormat::Gguf)
        return; // Its metadata describes the model.
    const Json& own = checkpoint.metadata.values;
    for (const char* key : {"config", "model_config", "model_args", "cfg", "hyper_parameters", "hparams"}) {
        if (own.contains(key) && own.at(key).is_object()) {
            checkpoint.config = own.at(key);
            checkpoint.configKey = key;
            return;
        }
    }
    const bool isHuggingFace = isHuggingFaceWeightsName(checkpoint.path);
    (isHuggingFace ? readConfigBeside : readConfigInHeader)(checkpoint);
    if (checkpoint.config.is_null())
        (isHuggingFace ? readConfigInHeader : readConfigBeside)(checkpoint);
}

} // namespace

std::string formatName(CheckpointFormat format)
{
    constexpr std::array names{"torch_zip",           "torch_legacy", "torch_sharded",    "safetensors",
                               "safetensors_sharded", "gguf",         "torch_distributed"};
    return names.at(static_cast<std::size_t>(format));
}

Checkpoint openCheckpoint(const std::filesystem::path& path, Formats formats)
{
    const CheckpointChoice choice = chooseCheckpoint(path, formats);
    const auto& file = choice.file;
    if (!file)
        throw BadInput(choice.explanation);
    Checkpoint checkpoint = openWhole(*file, formats);
    joinFlattenedWeights(checkpoint);
    if (!choice.explanation.empty())
        checkpoint.notes.push_back(choice.explanation);
    if (isShardName(*file))
        checkpoint.notes.push_back(
            fmt::format("{} is one shard of a model. Give its folder for the whole.", file->string()));
    checkpoint.wrapperPrefix = findWrapperPrefix(checkpoint);
    findConfig(checkpoint);
    return checkpoint;
}

std::vector<std::filesystem::path> companionFiles(const Checkpoint& checkpoint)
{
    std::vector<std::filesystem::path> files;
    for (const char* name : companionNames) {
        if (auto file = findFileIn(checkpoint.path.parent_path(), name))
            files.push_back(std::move(*file));
    }
    return files;
}

std::optional<std::filesystem::path> findTokenizer(const Checkpoint& checkpoint)
{
    constexpr int mostLevelsUp = 2;
    std::filesystem::path folder =
        std::filesystem::absolute(checkpoint.path).lexically_normal().parent_path();
    for (int level = 0; level <= mostLevelsUp; ++level, folder = folder.parent_path()) {
        for (const std::filesystem::path& place : {folder, folder / "data"}) {
            if (auto file = findFileIn(place, "tokenizer.json"))
                return file;
        }
    }
    return std::nullopt;
}

bool isOwnTokenizer(const std::filesystem::path& tokenizer, const Checkpoint& checkpoint,
                    const std::filesystem::path& given)
{
    const auto normal = [](const std::filesystem::path& path) {
        return std::filesystem::absolute(path).lexically_normal();
    };
    const std::filesystem::path folder = normal(tokenizer).parent_path();
    return folder == normal(checkpoint.path).parent_path() ||
           (folder / "").native().starts_with(normal(given / "").native());
}

} // namespace tensorbench
