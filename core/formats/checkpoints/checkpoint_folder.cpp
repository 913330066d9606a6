// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/checkpoints/checkpoint_folder.h"

#include "core/base/errors.h"
#include "core/base/file_kind.h"
#include "core/base/input_file.h"
#include "core/base/text.h"
#include "core/formats/checkpoints/file_readers.h"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <array>
#include <charconv>
#include <climits>
#include <set>

namespace tensorbench {

namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

constexpr std::string_view digits = "0123456789";
/// In the order in which transformers looks for them.
constexpr std::array<std::string_view, 6> standardNames{
    "model.safetensors",         "model.safetensors.index.json",
    "pytorch_model.bin",         "pytorch_model.bin.index.json",
    "adapter_model.safetensors", "adapter_model.bin"};

std::string lowerName(const fs::path& path)
{
    return lowerCase(path.filename().string());
}

bool nameEndsWith(const fs::path& path, std::initializer_list<std::string_view> ends)
{
    const std::string name = lowerName(path);
    return std::ranges::any_of(ends, [&](std::string_view end) { return name.ends_with(end); });
}

bool nameHas(const fs::path& path, std::initializer_list<std::string_view> words)
{
    const std::string name = lowerName(path);
    return std::ranges::any_of(words,
                               [&](std::string_view word) { return name.find(word) != std::string::npos; });
}

bool isFolder(const fs::path& path)
{
    std::error_code ignored;
    return fs::is_directory(path, ignored);
}

Paths listFolder(const fs::path& folder)
{
    Paths entries;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
        if (!entry->path().filename().string().starts_with('.'))
            entries.push_back(entry->path());
    }
    std::ranges::sort(entries);
    return entries;
}

/// For a model's entry in the Hugging Face cache, the folder of its current revision. Else `entry` itself.
fs::path currentSnapshot(const fs::path& entry)
{
    const Paths snapshots = listFolder(entry / "snapshots");
    std::error_code ignored;
    if (fs::is_regular_file(entry / "refs" / "main", ignored)) {
        const fs::path named =
            entry / "snapshots" / trimmed(InputFile(entry / "refs" / "main").read(NAME_MAX));
        if (std::ranges::find(snapshots, named) != snapshots.end())
            return named;
    }
    if (snapshots.empty() || !(isFolder(entry / "blobs") || isFolder(entry / "refs")))
        return entry;
    return std::ranges::max(snapshots, {},
                            [&](const fs::path& path) { return fs::last_write_time(path, ignored); });
}

std::optional<fs::path> standardWeights(const Paths& entries)
{
    for (const std::string_view name : standardNames) {
        if (const auto found = std::ranges::find(entries, name, lowerName); found != entries.end())
            return *found;
    }
    const auto index = std::ranges::find_if(entries, isShardIndexName);
    return index == entries.end() ? std::nullopt : std::optional(*index);
}

bool mayHoldWeights(const fs::path& file)
{
    const std::string name = lowerName(file);
    for (const std::string_view other : {"training_args", "optim", "scheduler", "scaler", "rng_state"}) {
        if (name.starts_with(other))
            return false;
    }
    if (isShardName(file))
        return false;
    if (nameEndsWith(file, {".pt", ".pth", ".ckpt", ".safetensors", ".pth.tar", ".pt.tar"}))
        return true;
    // Token files are called .bin too, and some checkpoints have no extension.
    std::error_code ignored;
    if (!fs::is_regular_file(file, ignored) ||
        (file.has_extension() && !nameEndsWith(file, {".bin", ".pkl", ".tar"})))
        return false;
    try {
        return isCheckpointFormat(sniffFormat(InputFile(file).read(sniffedBytes)));
    } catch (const BadInput&) {
        return false;
    }
}

/// The whole numbers in a name, with the step first. Decimals, as in "loss=0.25", are scores and are skipped.
std::vector<std::uint64_t> numbersInName(const fs::path& path)
{
    const std::string name = lowerName(path);
    std::vector<std::uint64_t> numbers;
    for (std::size_t start = name.find_first_of(digits); start != std::string::npos;) {
        std::size_t end = std::min(name.find_first_not_of(digits, start), name.size());
        if (name[end] == '.' && digits.find(name[end + 1]) != std::string_view::npos) {
            end = name.find_first_not_of(digits, end + 1);
        } else {
            std::uint64_t number = 0;
            std::from_chars(name.data() + start, name.data() + end, number);
            const bool inThousands = name[end] == 'k';
            const std::string_view label =
                std::string_view(name).substr(0, name.find_last_not_of("=_-s", start - 1) + 1);
            const bool isStep = start > 0 && (label.ends_with("step") || label.ends_with("iter"));
            numbers.insert(isStep ? numbers.begin() : numbers.end(), inThousands ? number * 1000 : number);
        }
        start = name.find_first_of(digits, end);
    }
    return numbers;
}

/// The name without its numbers, which the checkpoints of one run share.
std::string namePattern(const fs::path& path)
{
    std::string name = lowerName(isFolder(path) ? path : path.stem());
    std::erase_if(name, [](char letter) { return letter < 'a' || letter > 'z' || letter == 'k'; });
    return name;
}

/// The checkpoint called "final", "last" or "latest", or else the highest of the longest numbered series.
std::optional<fs::path> latestOf(const Paths& candidates)
{
    // These are numbered by the process that saved them, and each holds a slice of the same model.
    if (std::ranges::any_of(candidates,
                            [](const fs::path& path) { return nameHas(path, {"consolidated.", "_rank_"}); }))
        return std::nullopt;
    Paths finals;
    std::map<std::string, Paths> series;
    for (const fs::path& path : candidates) {
        const std::vector<std::string> words = split(lowerName(path), "_-. ");
        if (std::ranges::any_of(words, [](const std::string& word) {
                return word == "final" || word == "last" || word == "latest";
            }))
            finals.push_back(path);
        else if (!numbersInName(path).empty())
            series[namePattern(path)].push_back(path);
    }
    if (finals.size() == 1)
        return finals.front();
    if (series.empty())
        return std::nullopt;
    const auto rank = [](const auto& named) {
        return std::pair(named.second.size(),
                         numbersInName(std::ranges::max(named.second, {}, numbersInName)));
    };
    return std::ranges::max(std::ranges::max_element(series, {}, rank)->second, {}, numbersInName);
}

/// Describes a file that stands in for the missing weights, such as an unfinished download.
std::optional<std::string> describeWrongWeights(const fs::path& folder, const Paths& entries)
{
    for (const fs::path& entry : entries) {
        if (nameEndsWith(entry, {".incomplete", ".part", ".crdownload", ".partial", ".aria2"}))
            return fmt::format("{} is an unfinished download. Let it finish, or get the model again.",
                               entry.string());
        if (isShardName(entry))
            return fmt::format("{} has shards but no model.safetensors.index.json. Download the index too.",
                               folder.string());
        if (std::error_code ignored;
            nameEndsWith(entry, {".distcp"}) && !fs::exists(folder / ".metadata", ignored))
            return fmt::format(
                "{} is a distributed checkpoint without its hidden file .metadata, as after an "
                "interrupted save or a copy with *. Get that file too.",
                folder.string());
        if (nameEndsWith(entry, {".distcp"}))
            return fmt::format("{} is a distributed checkpoint. Join it with torch.distributed.checkpoint."
                               "format_utils.dcp_to_torch_save.",
                               folder.string());
        if (nameEndsWith(entry, {".gguf", ".onnx", ".h5", ".tflite", ".bin"}) && !isFolder(entry)) {
            if (const auto wrongFile = describeWrongFile(InputFile(entry).read(sniffedBytes)))
                return fmt::format("{} {}", entry.string(), *wrongFile);
        }
    }
    return std::nullopt;
}

/// A distributed checkpoint's index, the index of the one that Trainer keeps in a subfolder, or a GGUF model.
std::optional<CheckpointChoice> chooseUnloadable(const fs::path& folder, const Paths& entries)
{
    for (const fs::path& place : {folder, folder / "pytorch_model_fsdp_0"}) {
        if (std::error_code ignored; fs::is_regular_file(place / ".metadata", ignored))
            return CheckpointChoice{place / ".metadata"};
    }
    std::set<fs::path> models;
    for (const fs::path& entry : entries) {
        if (nameEndsWith(entry, {".gguf"}) && !isFolder(entry))
            models.insert(ggufParts(entry).front().filename());
    }
    if (models.size() <= 1)
        return models.empty() ? std::nullopt : std::optional(CheckpointChoice{folder / *models.begin()});
    const std::vector<std::string> names(models.begin(), models.end());
    return CheckpointChoice{
        .explanation = fmt::format("{} holds {} GGUF models ({}). Give one of them.", folder.string(),
                                   names.size(), shortened(fmt::format("{}", fmt::join(names, ", ")), 300))};
}

/// Under FSDP, Trainer's subfolders are numbered by model, so they are not a series of checkpoints.
bool isTrainerSubfolder(const fs::path& path)
{
    return isFolder(path) && nameEndsWith(path, {"_fsdp_0", "optimizer_0"});
}

struct Search {
    Formats formats;
    bool inSubfolders;
};

CheckpointChoice chooseInFolder(const fs::path& given, Search search);

bool isCandidate(const fs::path& entry, Search search)
{
    if (!isFolder(entry))
        return mayHoldWeights(entry);
    const bool isNumbered = !numbersInName(entry).empty() || nameHas(entry, {"final", "last", "latest"});
    return search.inSubfolders && isNumbered && chooseInFolder(entry, {search.formats, false}).file;
}

/// Allows a second's difference, because one save or copy writes several files.
bool wasSavedLater(const fs::path& entry, const fs::path& taken)
{
    std::error_code error;
    const auto takenAt = fs::last_write_time(taken, error);
    return !error && fs::last_write_time(entry, error) > takenAt + std::chrono::seconds(1);
}

/// A warning if the folder has a second standard set of weights, or any that were saved later. Times alone
/// would not do, because copying a folder changes them.
std::string describeOtherWeights(const fs::path& taken, const Paths& entries, Search search)
{
    std::vector<std::string> others;
    for (const fs::path& entry : entries) {
        const bool isLater = wasSavedLater(entry, taken);
        if (entry != taken && ((isHuggingFaceWeightsName(entry) && !isShardName(entry)) ||
                               (isLater && isCandidate(entry, search))))
            others.push_back(entry.filename().string() + (isLater ? " (saved later)" : ""));
    }
    if (others.empty())
        return {};
    return fmt::format("Took {}, but the folder also holds {}. To use other weights, give their path.",
                       taken.string(), shortened(fmt::format("{}", fmt::join(others, ", ")), 300));
}

CheckpointChoice chooseInFolder(const fs::path& given, Search search)
{
    const fs::path folder = currentSnapshot(given);
    const Paths entries = listFolder(folder);
    if (const auto standard = standardWeights(entries))
        return {standard, describeOtherWeights(*standard, entries, search)};

    Paths candidates = entries;
    std::erase_if(candidates, [&](const fs::path& entry) { return !isCandidate(entry, search); });
    if (search.formats == Formats::All && std::ranges::all_of(candidates, isTrainerSubfolder)) {
        if (auto choice = chooseUnloadable(folder, entries))
            return std::move(*choice);
    }
    if (candidates.empty()) {
        if (auto wrong = describeWrongWeights(folder, entries))
            return {.explanation = std::move(*wrong)};
        return {.explanation =
                    fmt::format("{} holds no checkpoint: no .safetensors, .pt, .pth, .ckpt or .bin file "
                                "with weights. Check the folder, and that its download has finished.",
                                folder.string()),
                .hasNoSignOfWeights = true};
    }

    const auto latest = candidates.size() == 1 ? candidates.front() : latestOf(candidates);
    if (!latest) {
        std::vector<std::string> names;
        for (const fs::path& path : std::span(candidates).first(std::min<std::size_t>(candidates.size(), 5)))
            names.push_back(path.filename().string());
        return {std::nullopt,
                fmt::format("{} holds {} checkpoints ({}), and their names do not say which is the "
                            "latest. Give one of them.",
                            folder.string(), candidates.size(), fmt::join(names, ", "))};
    }
    CheckpointChoice choice =
        isFolder(*latest) ? chooseInFolder(*latest, {search.formats, false}) : CheckpointChoice{latest};
    if (candidates.size() == 1)
        return choice;
    std::error_code ignored;
    const fs::path newest = std::ranges::max(
        candidates, {}, [&](const fs::path& path) { return fs::last_write_time(path, ignored); });
    choice.explanation = trimmed(
        fmt::format("Took {}, the latest of {} checkpoints in {}{}. {}", latest->filename().string(),
                    candidates.size(), folder.string(),
                    wasSavedLater(newest, *latest)
                        ? fmt::format(" by name, though {} was saved later", newest.filename().string())
                        : "",
                    choice.explanation));
    return choice;
}

} // namespace

bool isHuggingFaceWeightsName(const fs::path& path)
{
    return std::ranges::count(standardNames, lowerName(path)) > 0 || isShardName(path) ||
           isShardIndexName(path);
}

bool isShardName(const fs::path& path)
{
    const std::string name = lowerName(path);
    const std::size_t of = name.find("-of-");
    return of != std::string::npos && of > 0 && digits.find(name[of - 1]) != std::string_view::npos &&
           nameEndsWith(path, {".safetensors", ".bin"});
}

bool isDistributedIndexName(const fs::path& path)
{
    return nameEndsWith(path, {".metadata"});
}

Paths ggufParts(const fs::path& path)
{
    const std::string name = path.filename().string();
    constexpr std::size_t suffixLength = std::string_view("-00001-of-00003.gguf").size();
    if (name.size() < suffixLength ||
        fnmatch("*-[0-9][0-9][0-9][0-9][0-9]-of-0[0-9][0-9][0-9][0-9].gguf", name.c_str(), 0) != 0)
        return {path};
    const std::string stem = name.substr(0, name.size() - suffixLength);
    const int count = std::stoi(name.substr(name.rfind('-') + 1));
    Paths parts;
    for (int part = 1; part <= count; ++part)
        parts.push_back(path.parent_path() / fmt::format("{}-{:05}-of-{:05}.gguf", stem, part, count));
    return parts.empty() ? Paths{path} : parts;
}

Paths otherPartsOf(const fs::path& file)
{
    if (!isDistributedIndexName(file))
        return ggufParts(file);
    Paths parts = listFolder(file.has_parent_path() ? file.parent_path() : ".");
    std::erase_if(parts, [](const fs::path& path) { return !nameEndsWith(path, {".distcp"}); });
    return parts;
}

CheckpointChoice chooseCheckpoint(const fs::path& path, Formats formats)
{
    if (isFolder(path))
        return chooseInFolder(path, {formats, true});
    // A rank's data file has no names or shapes.
    return {formats == Formats::All && nameEndsWith(path, {".distcp"}) ? path.parent_path() / ".metadata"
                                                                       : path};
}

} // namespace tensorbench
