// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/descriptor.h"

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

// Output that appears whole or not at all. A place that cannot be written is a BadInput; a write
// that fails later, as on a full disk, is a failed run.
namespace tensorbench {

/// A file that takes its name on commit(). Until then an earlier file of that name is untouched.
class AtomicFile {
public:
    /// Creates the parent folders. A file that is replaced passes on its permissions.
    explicit AtomicFile(const std::filesystem::path& path);
    AtomicFile(const AtomicFile&) = delete;
    AtomicFile& operator=(const AtomicFile&) = delete;
    ~AtomicFile();

    void write(std::span<const std::byte> bytes);
    void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
    /// Overwrites bytes that were written earlier.
    void writeAt(std::uint64_t offset, std::span<const std::byte> bytes);
    std::uint64_t size() const { return m_size; }
    /// Finishes the file under a temporary name, so that several can be committed together.
    void stage();
    void commit();

private:
    std::filesystem::path m_path;
    std::filesystem::path m_temporary; ///< Empty while the file has no name.
    Descriptor m_file;
    std::uint64_t m_size = 0;
    bool m_isStream = false;
};

void writeFileAtomically(const std::filesystem::path& path, std::string_view content);

/// The absolute path without symbolic links, also where the file does not exist yet.
std::filesystem::path realPath(const std::filesystem::path& path);

/// Removes what a killed process had staged for this file or folder: hidden entries named *.partial-PID.
void removePartialOutput(const std::filesystem::path& path, pid_t process);

/// Throws BadInput unless a file could be written there. Creates nothing.
void requireWritable(const std::filesystem::path& path);
/// Throws BadInput unless the file system that will hold `path` has this much room.
void requireDiskSpace(const std::filesystem::path& path, std::uint64_t bytes);

} // namespace tensorbench
