// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/descriptor.h"

#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace tensorbench {

/// Reads a file without mapping it. A mapped file that is cut short kills its reader, so the window uses
/// this.
class InputFile {
public:
    /// Throws BadInput for a file that is missing, unreadable or a folder.
    explicit InputFile(const std::filesystem::path& path);

    const std::filesystem::path& path() const { return m_path; }
    std::size_t size() const { return m_size; }
    int descriptor() const { return m_file.get(); }
    /// From the start. Throws BadInput if the file has shrunk since it was opened.
    std::string read(std::size_t mostBytes = std::numeric_limits<std::size_t>::max()) const;

private:
    std::filesystem::path m_path;
    Descriptor m_file;
    std::size_t m_size = 0;
};

bool hasUtf16Mark(std::string_view bytes);
/// Gives UTF-8 without a BOM and with "\n" line ends, from UTF-8 or from UTF-16 with a BOM. Throws BadInput,
/// which names `origin`, for damaged UTF-16.
std::string decodeText(std::string_view bytes, const std::string& origin = "The text");
std::string readTextFile(const std::filesystem::path& path);

/// The file of this lower-case name, or else one that differs from it in letter case alone.
std::optional<std::filesystem::path> findFileIn(const std::filesystem::path& folder, const std::string& name);

} // namespace tensorbench
