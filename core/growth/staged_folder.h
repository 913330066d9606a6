// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/descriptor.h"

#include <filesystem>
#include <string>
#include <vector>

namespace tensorbench::growth {

/// A hidden folder whose files move to the destination on commit(). Without a commit it is deleted.
class StagedFolder {
public:
    /// Also removes what killed runs have left behind for this destination.
    explicit StagedFolder(const std::filesystem::path& destination);
    StagedFolder(const StagedFolder&) = delete;
    StagedFolder& operator=(const StagedFolder&) = delete;
    ~StagedFolder();

    const std::filesystem::path& path() const { return m_path; }
    /// Removes the `outdated` files of the destination and keeps its others. If the new files cannot all
    /// appear in one step, `lastFile` is moved last.
    void commit(const std::vector<std::filesystem::path>& outdated, const std::string& lastFile);

private:
    bool exchange(const std::vector<std::filesystem::path>& outdated) const;

    std::filesystem::path m_destination;
    std::filesystem::path m_path;
    Descriptor m_lock;
};

/// The entries of a folder in order of name; none for a folder that is not there.
std::vector<std::filesystem::path> entriesOf(const std::filesystem::path& folder);

} // namespace tensorbench::growth
