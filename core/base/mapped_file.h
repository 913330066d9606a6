// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

namespace tensorbench {

/// A file mapped for reading. Copies share the mapping, which lasts as long as any of them.
/// Touching a part that has since been cut off ends the process, so only a job's own process maps files.
class MappedFile {
public:
    /// Throws BadInput for a file that is missing, unreadable or a folder.
    explicit MappedFile(const std::filesystem::path& path);

    const std::filesystem::path& path() const { return m_path; }
    std::span<const std::byte> bytes() const { return {m_data.get(), m_size}; }
    std::string_view text() const { return {reinterpret_cast<const char*>(m_data.get()), m_size}; }

private:
    std::filesystem::path m_path;
    std::shared_ptr<const std::byte> m_data;
    std::size_t m_size = 0;
};

} // namespace tensorbench
