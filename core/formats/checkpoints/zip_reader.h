// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/tensor_view.h"

#include <map>

namespace tensorbench {

/// A zip archive whose stored entries are read in place, which zip libraries do not offer.
class ZipReader {
public:
    /// Throws BadInput, in which `origin` names the file.
    ZipReader(Storage file, std::string origin);

    std::vector<std::string_view> names() const;
    bool contains(std::string_view name) const { return m_entries.contains(name); }
    /// A deflated entry is inflated into memory, once.
    Storage read(std::string_view name);

private:
    struct Entry {
        std::uint16_t method = 0;
        bool encrypted = false;
        std::uint32_t crc = 0;
        std::uint64_t size = 0;
        std::uint64_t packedSize = 0;
        std::uint64_t headerOffset = 0;
        std::optional<Storage> content{};
    };

    [[noreturn]] void damaged(std::string_view cause) const;
    Storage slice(std::uint64_t offset, std::uint64_t size) const;
    template <typename Record>
    Record record(std::uint64_t offset) const;
    std::uint64_t findEnd() const;
    std::uint64_t readEntry(std::uint64_t offset);
    void checkInflatedSize() const;
    Storage inflated(std::string_view name, const Entry& entry, const Storage& packed) const;

    Storage m_file;
    std::string m_origin;
    std::map<std::string_view, Entry> m_entries;
};

} // namespace tensorbench
