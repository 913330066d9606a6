// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace tensorbench {

struct CheckpointChoice {
    std::optional<std::filesystem::path> file;
    /// Why this file was taken from among several, or else why there is none.
    std::string explanation{};
    bool hasNoSignOfWeights = false;
};

/// Symbolic links are left unresolved, as in the Hugging Face cache a link's folder has the model's other
/// files.
CheckpointChoice chooseCheckpoint(const std::filesystem::path& path);

/// "model-00001-of-00003.safetensors"
bool isShardName(const std::filesystem::path& path);

} // namespace tensorbench
