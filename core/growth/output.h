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

    /// The path by which the saved model is opened.
    std::filesystem::path path() const { return pathIn(m_folder); }
    std::filesystem::path pathIn(const std::filesystem::path& folder) const;
    const std::filesystem::path& folder() const { return m_folder; }

    /// The base's tokenizer and generation files that are copied to the output.
    const std::vector<std::filesystem::path>& companions() const { return m_companions; }
    /// Every file of the base that the output is made from.
    std::vector<std::filesystem::path> sourceFiles() const;
    /// The files of an earlier model in the folder, which this one replaces or removes.
    std::vector<std::filesystem::path> outdatedFiles() const;

    /// Throws BadInput if the output would overwrite the base or, unless forced, an earlier model.
    void requireAllowed(bool force) const;
    void requireRoom(std::uint64_t tensorBytes) const;
    void write(const GrownModel& grown, const StagedFolder& staged, const WriteProgress& progress) const;
    void commit(StagedFolder& staged) const;

private:
    bool isHuggingFace() const { return m_fileName.empty(); }
    /// The file without which the output does not open.
    std::string keyFile() const { return isHuggingFace() ? "config.json" : m_fileName; }
    Metadata metadataFor(const GrownModel& grown) const;

    std::shared_ptr<const Checkpoint> m_base;
    std::filesystem::path m_folder;
    std::string m_fileName;
    bool m_isTinyLiquid;
    std::vector<std::filesystem::path> m_companions;
};

} // namespace tensorbench::growth
