// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/checkpoints/zip_writer.h"

#include "core/formats/bytes.h"

#include <zlib.h>

// The records follow PKWARE's APPNOTE, section 4.3. Sizes and offsets always go into the Zip64 fields.
namespace tensorbench {
namespace {

using U16 = std::uint16_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;

constexpr U16 zipVersion = 45;
constexpr U16 zip64Field = 1;
constexpr U32 seeZip64 = 0xFFFFFFFF;

template <typename... Fields>
std::string packFields(Fields... fields)
{
    std::string bytes;
    (appendLittleEndian(bytes, fields), ...);
    return bytes;
}

/// The part that the local and the central header share: version, flags, method, time, date, checksum, both
/// sizes, and the lengths of what follows.
std::string entryFields(uLong crc, const std::string& name, const std::string& extra)
{
    constexpr U16 earliestDate = 0x21;
    return packFields(zipVersion, U16{0}, U16{0}, U16{0}, earliestDate, static_cast<U32>(crc), seeZip64,
                      seeZip64, static_cast<U16>(name.size()), static_cast<U16>(extra.size()));
}

} // namespace

void ZipWriter::add(const std::string& name, std::uint64_t size,
                    const std::function<void(const ByteSink&)>& produce)
{
    constexpr U16 torchPaddingField = 0x4246;
    constexpr U64 alignment = 64;
    const U64 offset = m_file.size();
    std::string extra = packFields(zip64Field, U16{16}, size, size, torchPaddingField);
    uLong crc = 0;
    const auto localHeader = [&] { return "PK\3\4" + entryFields(crc, name, extra) + name + extra; };
    const auto padding = static_cast<U16>(-(offset + localHeader().size() + sizeof(U16)) % alignment);
    extra += packFields(padding) + std::string(padding, '\0');

    m_file.write(localHeader());
    produce([&](std::span<const std::byte> bytes) {
        if (!bytes.empty())
            crc = crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
        m_file.write(bytes);
    });
    const std::string header = localHeader();
    m_file.writeAt(offset, std::as_bytes(std::span(header)));

    // The zeros are the comment's length, the disk and the attributes.
    extra = packFields(zip64Field, U16{24}, size, size, offset);
    m_directory += "PK\1\2" + packFields(zipVersion) + entryFields(crc, name, extra) +
                   packFields(U16{0}, U16{0}, U16{0}, U32{0}, seeZip64) + name + extra;
    ++m_entries;
}

void ZipWriter::add(const std::string& name, std::string_view content)
{
    add(name, content.size(), [&](const ByteSink& sink) { sink(std::as_bytes(std::span(content))); });
}

void ZipWriter::commit()
{
    // The Zip64 end record, its locator, and the plain end record. The zeros are disk numbers.
    const U64 offset = m_file.size();
    const U64 size = m_directory.size();
    m_file.write(m_directory);
    m_file.write("PK\6\6" + packFields(U64{44}, zipVersion, zipVersion, U32{0}, U32{0}, m_entries, m_entries,
                                       size, offset));
    m_file.write("PK\6\7" + packFields(U32{0}, offset + size, U32{1}));
    m_file.write("PK\5\6" + packFields(U16{0}, U16{0}, U16{0xFFFF}, U16{0xFFFF}, seeZip64, seeZip64, U16{0}));
    m_file.commit();
}

} // namespace tensorbench
