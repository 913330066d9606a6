// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace tensorbench {

/// GGUF files and distributed checkpoints can be inspected, but no model is loaded from them.
enum class Formats { Loadable, All };

struct CheckpointChoice {
    std::optional<std::filesystem::path> file;
    /// A warning that names the file if there were several to choose from, or the error if there is none.
    std::string explanation{};
    bool hasNoSignOfWeights = false;
};

/// Chooses the file to open in a folder. Symbolic links are not resolved, because in the Hugging Face cache
/// the model's other files are beside the link, not beside its target.
CheckpointChoice chooseCheckpoint(const std::filesystem::path& path, Formats formats = Formats::Loadable);

/// Whether transformers or PEFT gives weights this name: "model.safetensors", a shard, or an index.
bool isHuggingFaceWeightsName(const std::filesystem::path& path);

/// Whether the name is like "model-00001-of-00003.safetensors".
bool isShardName(const std::filesystem::path& path);

/// Whether the name is that of a distributed checkpoint's index.
bool isDistributedIndexName(const std::filesystem::path& path);

/// All parts of a file such as "model-00001-of-00003.gguf", in order. For any other name, that file alone.
std::vector<std::filesystem::path> ggufParts(const std::filesystem::path& path);

/// The files that are read with a distributed checkpoint's index or a part of a GGUF model.
std::vector<std::filesystem::path> otherPartsOf(const std::filesystem::path& file);

} // namespace tensorbench
