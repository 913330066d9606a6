// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/growth/output.h"

#include "core/base/atomic_output.h"
#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/file_kind.h"
#include "core/base/json_text.h"
#include "core/base/mapped_file.h"
#include "core/base/text.h"

#include <algorithm>
#include <limits>
#include <set>

namespace tensorbench::growth {
namespace {

namespace fs = std::filesystem;

/// Matches "model-00001-of-00003.safetensors", but not the shards of a variant such as "model-ema".
bool isStandardShard(const std::string& name)
{
    const std::vector<std::string> parts = split(name, "-.");
    const auto isNumber = [](const std::string& part) {
        return !part.empty() && part.find_first_not_of("0123456789") == std::string::npos;
    };
    return parts.size() == 5 && isNumber(parts[1]) && isNumber(parts[3]) &&
           (name == fmt::format("model-{}-of-{}.safetensors", parts[1], parts[3]) ||
            name == fmt::format("pytorch_model-{}-of-{}.bin", parts[1], parts[3]));
}

/// The names under which transformers would load a model from this folder, and the shards that its indexes
/// list.
std::set<std::string> modelFileNames(const fs::path& folder)
{
    std::set<std::string> names{"config.json", "model.safetensors", "pytorch_model.bin"};
    for (const char* index : {"model.safetensors.index.json", "pytorch_model.bin.index.json"}) {
        names.insert(index);
        try {
            const auto document = readDocument(folder / index, DocumentSize::Large);
            for (const Json& shard : memberOf(document, "weight_map")) {
                if (shard.is_string() && isNamedAsWeights(shard.get<std::string>()))
                    names.insert(shard.get<std::string>());
            }
        } catch (const BadInput&) {
            continue; // A missing or damaged index lists nothing.
        }
    }
    return names;
}

bool isSameFile(const fs::path& first, const fs::path& second)
{
    std::error_code error;
    return fs::equivalent(first, second, error);
}

/// A sharded base gives shards of about its own size.
std::uint64_t shardBytes(const Checkpoint& base)
{
    if (base.format != CheckpointFormat::SafetensorsSharded)
        return std::numeric_limits<std::uint64_t>::max();
    std::uint64_t largest = 0;
    for (const fs::path& file : base.files)
        largest = std::max<std::uint64_t>(largest, fs::file_size(file));
    return largest;
}

} // namespace

Output::Output(const ModelSource& base, fs::path folder, const std::string& stem)
    : m_base(base.checkpoint),
      m_folder(std::move(folder)),
      m_isTinyLiquid(describesTinyLiquid(base.document)),
      m_companions(companionFiles(*m_base))
{
    const bool inSafetensors = isSafetensors(m_base->format);
    if (m_base->configPath.empty() || (m_isTinyLiquid && !inSafetensors))
        m_fileName = stem + (inSafetensors ? ".safetensors" : ".pt");
    const auto isTokenizer = [](const fs::path& file) { return file.filename() == "tokenizer.json"; };
    if (base.tokenizer && std::ranges::none_of(m_companions, isTokenizer) &&
        isOwnTokenizer(*base.tokenizer, *m_base, base.name))
        m_companions.push_back(*base.tokenizer);
    // A single file may share its folder with other checkpoints, so their tokenizer files are not replaced.
    if (!isHuggingFace())
        std::erase_if(m_companions, [&](const fs::path& file) {
            std::error_code error;
            return fs::exists(m_folder / file.filename(), error);
        });
}

fs::path Output::pathIn(const fs::path& folder) const
{
    return isHuggingFace() ? folder : folder / m_fileName;
}

std::vector<fs::path> Output::sourceFiles() const
{
    std::vector<fs::path> files = m_base->files;
    files.insert(files.end(), m_companions.begin(), m_companions.end());
    files.push_back(m_base->path);
    if (!m_base->configPath.empty())
        files.push_back(m_base->configPath);
    return files;
}

std::vector<fs::path> Output::outdatedFiles() const
{
    std::set<std::string> names = modelFileNames(m_folder);
    for (const fs::path& companion : m_companions)
        names.insert(companion.filename());
    std::vector<fs::path> files = entriesOf(m_folder);
    std::erase_if(files, [&](const fs::path& file) {
        const std::string name = file.filename().string();
        return isHuggingFace() ? !names.contains(name) && !isStandardShard(name) : name != m_fileName;
    });
    return files;
}

void Output::requireAllowed(bool force) const
{
    if (std::error_code error; fs::exists(m_folder, error) && !fs::is_directory(m_folder, error))
        badInput("--ckpt {} is a file. Name a folder for the grown model.", m_folder.string());
    const std::vector<fs::path> outdated = outdatedFiles();
    for (const fs::path& file : outdated) {
        const auto isFile = [&](const fs::path& input) { return isSameFile(input, file); };
        if (std::ranges::any_of(m_base->files, isFile) || isFile(m_base->configPath))
            badInput("{} is the base model, which is never overwritten. Choose another folder with --ckpt.",
                     path().string());
    }
    if (!outdated.empty() && !force)
        badInput("{} already exists. Choose another folder with --ckpt, or replace it with --force.",
                 outdated.front().string());
    requireWritable(m_folder / keyFile());
}

void Output::requireRoom(std::uint64_t tensorBytes) const
{
    std::uint64_t bytes = tensorBytes;
    for (const fs::path& companion : m_companions)
        bytes += fs::file_size(companion);
    requireDiskSpace(m_folder / keyFile(), bytes);
}

/// Keeps only the scalar metadata, because optimizer and scheduler state fit only the old shapes.
Metadata Output::metadataFor(const GrownModel& grown) const
{
    Metadata metadata{.types = m_base->metadata.types};
    metadata.values[m_base->configKey.empty() ? "config" : m_base->configKey] = grown.document;
    for (const auto& [key, value] : m_base->metadata.values.items()) {
        if (value.is_primitive() && !metadata.values.contains(key))
            metadata.values[key] = value;
    }
    if (m_isTinyLiquid) {
        metadata.values["step"] = 0;
        metadata.values["best_val"] = std::numeric_limits<double>::infinity();
    }
    return metadata;
}

void Output::write(const GrownModel& grown, const StagedFolder& staged, const WriteProgress& progress) const
{
    const fs::path& folder = staged.path();
    const bool inSafetensors = isSafetensors(m_base->format);
    if (isHuggingFace() && inSafetensors)
        writeSafetensorsFolder(folder, grown.tensors, shardBytes(*m_base), progress);
    else if (isHuggingFace())
        writeTorchFile(folder / "pytorch_model.bin", grown.tensors, "", {}, progress);
    else if (inSafetensors)
        writeSafetensors(folder / m_fileName, grown.tensors, metadataFor(grown).values, progress);
    else
        writeTorchFile(folder / m_fileName, grown.tensors,
                       m_base->weightsRoot.empty() ? "model" : m_base->weightsRoot, metadataFor(grown),
                       progress);

    for (const fs::path& companion : m_companions)
        writeFileAtomically(folder / companion.filename(), MappedFile(companion).text());
    if (isHuggingFace())
        writeFileAtomically(folder / "config.json", jsonText(grown.document, 2) + "\n");
}

void Output::commit(StagedFolder& staged) const
{
    staged.commit(outdatedFiles(), keyFile());
}

} // namespace tensorbench::growth
