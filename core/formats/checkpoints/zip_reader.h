// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/tensor_view.h"

#include <zip.h>

#include <map>

namespace tensorbench {

/// Reads a zip archive with libzip. Uncompressed entries are views of the file, and are not copied.
class ZipReader {
public:
    /// Throws BadInput, in which `origin` names the file.
    ZipReader(Storage file, std::string origin);

    const std::vector<std::string_view>& names() const { return m_names; }
    bool contains(const std::string& name) const;
    /// A compressed entry is inflated into memory, once.
    Storage read(const std::string& name);

private:
    [[noreturn]] void damaged(std::string_view cause) const;
    Storage inflate(zip_file_t* stream, const zip_stat_t& entry) const;

    Storage m_file;
    std::string m_origin;
    zip_source_t* m_source = nullptr; ///< Owned by the archive.
    std::unique_ptr<zip_t, void (*)(zip_t*)> m_archive{nullptr, zip_discard};
    std::vector<std::string_view> m_names;
    std::map<std::string, Storage> m_contents;
};

} // namespace tensorbench
