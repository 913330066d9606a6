// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <filesystem>
#include <optional>

namespace tensorbench {

/// What Hugging Face's Trainer saves beside the weights.
struct TrainerFiles {
    std::filesystem::path state;
    /// A torch file, or the index of a distributed checkpoint.
    std::optional<std::filesystem::path> optimizer{};
    /// The weights are a run's final model, and these files are from its latest checkpoint.
    bool isFromSubfolder = false;
};

/// Nothing unless the weights have a name that Trainer gives, and a trainer_state.json belongs to them.
std::optional<TrainerFiles> findTrainerFiles(const std::filesystem::path& weights);

} // namespace tensorbench
