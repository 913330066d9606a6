// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/checkpoints/trainer_folder.h"

#include "core/base/input_file.h"
#include "core/base/units.h"
#include "core/formats/checkpoints/checkpoint_folder.h"

namespace tensorbench {

namespace {

std::optional<TrainerFiles> trainerFilesIn(const std::filesystem::path& folder)
{
    const auto state = findFileIn(folder, "trainer_state.json");
    if (!state)
        return std::nullopt;
    for (const char* name : {"optimizer.pt", "optimizer.bin", "optimizer_0/.metadata"}) {
        if (std::error_code ignored; std::filesystem::is_regular_file(folder / name, ignored))
            return TrainerFiles{*state, folder / name};
    }
    return TrainerFiles{*state};
}

std::optional<TrainerFiles> latestTrainerFilesBelow(const std::filesystem::path& folder)
{
    constexpr std::string_view prefix = "checkpoint-";
    std::optional<TrainerFiles> latest;
    std::int64_t latestStep = -1;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(folder.empty() ? "." : folder, ignored)) {
        const std::string name = entry.path().filename();
        const auto step = name.starts_with(prefix) ? parseInteger(name.substr(prefix.size())) : std::nullopt;
        if (auto files = step && *step > latestStep ? trainerFilesIn(entry) : std::nullopt) {
            files->isFromSubfolder = true;
            latest = std::move(files);
            latestStep = step.value_or(0);
        }
    }
    return latest;
}

} // namespace

std::optional<TrainerFiles> findTrainerFiles(const std::filesystem::path& weights)
{
    const std::filesystem::path folder = weights.parent_path();
    if (folder.filename() == "pytorch_model_fsdp_0")
        return trainerFilesIn(folder.parent_path());
    if (!isHuggingFaceWeightsName(weights) && weights.filename() != "pytorch_model_fsdp.bin")
        return std::nullopt;
    auto files = trainerFilesIn(folder);
    return files ? files : latestTrainerFilesBelow(folder);
}

} // namespace tensorbench
