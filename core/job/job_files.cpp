// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/job/job_files.h"

#include "core/base/file_kind.h"
#include "core/base/input_file.h"
#include "core/base/text.h"
#include "core/formats/checkpoints/checkpoint.h"
#include "core/formats/checkpoints/checkpoint_folder.h"
#include "core/formats/checkpoints/trainer_folder.h"
#include "core/job/parameters.h"

#include <set>

namespace tensorbench {
namespace {

namespace fs = std::filesystem;
using FileSet = std::set<fs::path>;

constexpr std::size_t mostScannedBytes = 16 << 20;
constexpr std::size_t mostModules = 10'000;

/// Returns true for a file that exists and was not in the set.
bool addFile(FileSet& files, const fs::path& file)
{
    std::error_code missing;
    return fs::is_regular_file(file, missing) && files.insert(file).second;
}

bool isPython(const fs::path& file)
{
    return file.extension() == ".py";
}

/// Adds these Python files, and the modules and packages in `root` whose names occur in their import lines.
void addModules(FileSet& files, Paths waiting, const fs::path& root)
{
    std::set<std::string> seen{""};
    while (!waiting.empty() && files.size() < mostModules) {
        const fs::path file = std::move(waiting.back());
        waiting.pop_back();
        if (!addFile(files, file))
            continue;
        for (const std::string& line : split(InputFile(file).read(mostScannedBytes), "\r\n")) {
            const std::string code = line.substr(0, line.find('#'));
            if (code.find("import") == std::string::npos)
                continue;
            for (const std::string& word : split(code, " \t,.;:()/\"'")) {
                if (!seen.insert(word).second)
                    continue;
                waiting.push_back(root / (word + ".py"));
                std::ranges::copy_if(visibleFilesIn(root / word, mostModules), std::back_inserter(waiting),
                                     isPython);
            }
        }
    }
}

void addShards(FileSet& files, const fs::path& index)
{
    const auto document = nlohmann::json::parse(readTextFile(index), nullptr, false);
    if (!document.contains("weight_map"))
        return;
    std::set<std::string> names;
    for (const auto& name : document.at("weight_map"))
        names.insert(name.get<std::string>());
    // The reader refuses a name that leads out of the folder, so such a file must not be sent either.
    for (const std::string& name : names) {
        const fs::path shard = fs::path(name).lexically_normal();
        if (shard.is_relative() && !shard.string().starts_with('.'))
            addFile(files, index.parent_path() / shard);
    }
}

/// Adds the files that transformers and peft read beside the weights.
void addConfigs(FileSet& files, const fs::path& folder, const Json& values)
{
    for (const fs::path& file : companionFiles({.path = folder / "weights"}))
        addFile(files, file);
    for (const char* name :
         {"config.json", "adapter_config.json", "spiece.model", "sentencepiece.bpe.model", "spm.model"})
        addFile(files, findFileIn(folder, name).value_or(""));
    if (isSet(values, "trust_remote_code")) {
        for (const fs::directory_entry& entry : fs::directory_iterator(folder.empty() ? "." : folder))
            addFile(files, isPython(entry) ? entry.path() : "");
    }
}

void addWithParts(FileSet& files, const fs::path& file)
{
    addFile(files, file);
    for (const fs::path& part : otherPartsOf(file))
        addFile(files, part);
}

void addTrainingOutput(FileSet& files, const fs::path& weights)
{
    addWithParts(files, weights);
    if (const auto trainer = findTrainerFiles(weights)) {
        addFile(files, trainer->state);
        addWithParts(files, trainer->optimizer.value_or(""));
    }
}

void addModel(FileSet& files, const fs::path& model, const Json& values, Formats formats)
{
    const CheckpointChoice choice = chooseCheckpoint(model, formats);
    addFile(files, model / "refs" / "main"); // Names the current snapshot in the Hugging Face cache.
    addConfigs(files, choice.file ? choice.file->parent_path() : model, values);
    if (choice.file) {
        addFile(files, *choice.file);
        if (formats == Formats::All)
            addTrainingOutput(files, *choice.file);
        const bool needsTokenizer = values.contains("tokenizer") && !isSet(values, "tokenizer");
        if (needsTokenizer && !findFileIn(choice.file->parent_path(), "tokenizer.json"))
            addFile(files, findTokenizer({.path = *choice.file}).value_or(""));
        if (isShardIndexName(*choice.file) && fs::file_size(*choice.file) <= mostScannedBytes)
            addShards(files, *choice.file);
    } else if (!choice.hasNoSignOfWeights) {
        // Without its faulty weights, a copy of the folder would pass for a config that needs fresh ones.
        for (const fs::directory_entry& entry : fs::directory_iterator(model)) {
            if (isNamedAsWeights(entry) || choice.explanation.find(entry.path()) != std::string::npos)
                addFile(files, entry);
        }
    }
}

bool isInside(const fs::path& path, const fs::path& folder)
{
    return !path.lexically_relative(folder).string().starts_with("..");
}

} // namespace

std::vector<NamedPath> namedPaths(const Manifest& tool, const Json& values)
{
    std::vector<NamedPath> paths;
    for (const Parameter& parameter : tool.parameters) {
        const bool isPath = parameter.type == ParameterType::Path;
        if (!isSet(values, parameter.name) ||
            (!isPath && values.at(parameter.name) == parameter.defaultValue))
            continue;
        const Json::json_pointer place = Json::json_pointer() / parameter.name;
        std::size_t index = 0;
        // Iterating over a single value visits that value.
        for (const Json& value : values.at(parameter.name)) {
            // A text that executes is an interpreter: a name on PATH, or a path.
            if (value.is_string() && (isPath || parameter.executes || !parameter.opens.empty()))
                paths.push_back({&parameter, values.at(place).is_array() ? place / index++ : place,
                                 value.get<std::string>()});
        }
    }
    return paths;
}

bool isInput(const Parameter& parameter)
{
    return !parameter.isOutput && (parameter.type == ParameterType::Path || !parameter.opens.empty());
}

Json withAbsolutePaths(const Manifest& tool, Json values, const fs::path& base)
{
    for (const auto& [parameter, place, given] : namedPaths(tool, values)) {
        const fs::path path = fs::absolute(base / given);
        std::error_code missing;
        const bool isOnPath =
            !isInput(*parameter) && !given.has_parent_path() && !fs::exists(path / "bin", missing);
        if (parameter->isOutput || (fs::exists(path, missing) && !isOnPath))
            values[place] = path.string();
    }
    return values;
}

Json withRelativePaths(const Manifest& tool, Json values, const fs::path& folder)
{
    const fs::path here = fs::current_path();
    const fs::path base = (here / folder).lexically_normal();
    Json saved = withAbsolutePaths(tool, values, here);
    for (const auto& [parameter, place, absolute] : namedPaths(tool, saved)) {
        const fs::path path = absolute.lexically_normal();
        const fs::path relative = path.lexically_relative(base);
        const bool isNear = values[place] != saved[place] || isInside(path, base) ||
                            (isInside(path, here) && isInside(base, here));
        if (absolute.is_relative() || !isNear || relative.string().ends_with(path.relative_path().string()))
            continue;
        // Behind a symbolic link, ".." may lead somewhere else.
        if (std::error_code ignored;
            fs::weakly_canonical(base / relative, ignored) == fs::weakly_canonical(absolute, ignored))
            saved[place] = (parameter->type == ParameterType::Path ? relative : "." / relative).string();
    }
    return saved;
}

Paths filesReadFor(const NamedPath& input, const Json& values)
{
    const Parameter& parameter = *input.parameter;
    const fs::path& path = input.path;
    if (std::error_code missing; !isInput(parameter) || !fs::exists(path, missing))
        return {};
    FileSet files;
    try {
        if (std::ranges::count(parameter.opens, "checkpoint") > 0)
            addModel(files, path, values,
                     std::ranges::count(parameter.opens, "training_output") > 0 ? Formats::All
                                                                                : Formats::Loadable);
        else if (parameter.executes)
            addModules(files, {path}, path.parent_path());
        else if (fs::is_directory(path) && !parameter.isFolder && parameter.opens.empty())
            addConfigs(files, path, values); // A tokenizer's folder.
    } catch (const std::exception&) {
        addFile(files, path); // The tool's own reader says what is wrong with it.
    }
    addFile(files, path);
    return {files.begin(), files.end()};
}

Paths filesRead(const Manifest& tool, const Json& values)
{
    Paths files;
    for (const NamedPath& input : namedPaths(tool, values))
        std::ranges::move(filesReadFor(input, values), std::back_inserter(files));
    return files;
}

Paths visibleFilesIn(const fs::path& folder, std::size_t mostFiles)
{
    Paths files;
    std::error_code error;
    fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error);
    for (; !error && entry != end(entry) && files.size() < mostFiles; entry.increment(error)) {
        if (std::error_code ignored; entry->path().filename().string().starts_with('.'))
            entry.disable_recursion_pending();
        else if (entry->is_regular_file(ignored))
            files.push_back(entry->path());
    }
    return files;
}

} // namespace tensorbench
