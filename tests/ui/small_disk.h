// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <filesystem>

namespace tensorbench::ui {

/// A real file system of 1 MiB on a folder, seen by this process and its children alone.
class SmallDisk {
public:
    /// Gives the process mounts of its own. Must come before its first thread.
    static void prepareProcess();
    static bool isPossible() { return s_isPossible; }

    explicit SmallDisk(std::filesystem::path folder);
    SmallDisk(const SmallDisk&) = delete;
    SmallDisk& operator=(const SmallDisk&) = delete;
    ~SmallDisk();

    void fill() const;
    void makeRoom() const;
    void makeReadOnly() const;

private:
    static inline bool s_isPossible = false;
    std::filesystem::path m_folder;
};

} // namespace tensorbench::ui
