// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace tensorbench {

struct CheckpointChoice {
    std::optional<std::filesystem::path> file;
    /// A warning that names the file if there were several to choose from, or the error if there is none.
    std::string explanation{};
    bool hasNoSignOfWeights = false;
};

/// Chooses the file to open in a folder. Symbolic links are not resolved, because in the Hugging Face cache
/// the model's other files are beside the link, not beside its target.
CheckpointChoice chooseCheckpoint(const std::filesystem::path& path);

/// Whether transformers or PEFT gives weights this name: "model.safetensors", a shard, or an index.
bool isHuggingFaceWeightsName(const std::filesystem::path& path);

/// Whether the name is like "model-00001-of-00003.safetensors".
bool isShardName(const std::filesystem::path& path);

} // namespace tensorbench
