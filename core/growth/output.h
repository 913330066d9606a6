// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/checkpoints/checkpoint.h"
#include "core/growth/recipes.h"
#include "core/growth/staged_folder.h"

#include <filesystem>

namespace tensorbench::growth {

/// A grown model's files, in the format of its base: a Hugging Face folder, or one file in a folder.
class Output {
public:
    /// `stem` names a single file: "model_grown".
    Output(const ModelSource& base, std::filesystem::path folder, const std::string& stem);

    /// What to open afterwards.
    std::filesystem::path path() const { return pathIn(m_folder); }
    std::filesystem::path pathIn(const std::filesystem::path& folder) const;
    const std::filesystem::path& folder() const { return m_folder; }

    /// Throws BadInput for a place that holds the input or, unless forced, an earlier output.
    void requireAllowed(bool force) const;
    void requireRoom(std::uint64_t tensorBytes) const;
    void write(const GrownModel& grown, const StagedFolder& staged, const WriteProgress& progress) const;
    void commit(StagedFolder& staged) const;

private:
    bool isHuggingFace() const { return m_fileName.empty(); }
    /// The file without which the output does not open.
    std::string keyFile() const { return isHuggingFace() ? "config.json" : m_fileName; }
    /// The files of an earlier output that this one would replace.
    std::vector<std::filesystem::path> outdatedFiles() const;
    Metadata metadataFor(const GrownModel& grown) const;

    std::shared_ptr<const Checkpoint> m_base;
    std::filesystem::path m_folder;
    std::string m_fileName;
    bool m_isTinyLiquid;
    std::vector<std::filesystem::path> m_companions;
};

} // namespace tensorbench::growth
