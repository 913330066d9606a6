// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <vector>

namespace tensorbench::growth {

/// Detects a base that is saved over during growth, in place or by renaming. The grown model could then mix
/// two versions of it.
class BaseWatch {
public:
    /// Records the files in the base's folder. Do this before opening the base, so that no save goes unseen.
    explicit BaseWatch(const std::filesystem::path& base);

    /// Names the files that growth reads. Only these are checked.
    void watch(std::vector<std::filesystem::path> files);
    /// Throws if one of them was written, replaced or removed.
    void requireUnchanged() const;

private:
    /// The inode, the size, and the times of the last write and the last change. Zeros for a missing file.
    using Stamp = std::array<std::int64_t, 6>;

    static Stamp stampOf(const std::filesystem::path& file);
    void record(const std::filesystem::path& file);

    std::map<std::filesystem::path, Stamp> m_stamps;
    std::vector<std::filesystem::path> m_watched;
};

} // namespace tensorbench::growth
