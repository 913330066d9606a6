// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/checkpoints/zip_reader.h"

#include "core/base/errors.h"
#include "core/base/machine.h"
#include "core/base/units.h"
#include "core/formats/bytes.h"
#include "core/formats/format_limits.h"
#include "core/formats/checkpoints/zip_format.h"

#define ZLIB_CONST
#include <zlib.h>

namespace tensorbench {

namespace {

std::string_view findZip64Field(std::string_view extra)
{
    while (extra.size() >= sizeof(zip::ExtraField)) {
        const auto field = loadUnaligned<zip::ExtraField>(extra);
        extra.remove_prefix(sizeof field);
        if (field.id == zip::zip64FieldId)
            return extra.substr(0, field.length);
        extra.remove_prefix(std::min<std::size_t>(field.length, extra.size()));
    }
    return {};
}

/// True if the stream is whole and fills `out` exactly.
bool inflateInto(std::span<const std::byte> packed, std::span<std::byte> out)
{
    z_stream stream{};
    if (inflateInit2(&stream, -MAX_WBITS) != Z_OK)
        throw std::bad_alloc();
    stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
    stream.next_out = reinterpret_cast<Bytef*>(out.data());
    constexpr std::uint64_t largestPiece = 1024 * limits::mebibyte; // zlib counts in 32 bits.
    int status = Z_OK;
    while (status == Z_OK) {
        stream.avail_in = static_cast<uInt>(std::min(packed.size() - stream.total_in, largestPiece));
        stream.avail_out = static_cast<uInt>(std::min(out.size() - stream.total_out, largestPiece));
        status = inflate(&stream, Z_NO_FLUSH);
    }
    const bool isWhole = status == Z_STREAM_END && stream.total_out == out.size();
    inflateEnd(&stream);
    return isWhole;
}

} // namespace

void ZipReader::damaged(std::string_view cause) const
{
    badInput("{} is a damaged zip archive: {}. Get the file again.", m_origin, cause);
}

Storage ZipReader::slice(std::uint64_t offset, std::uint64_t size) const
{
    if (offset > m_file.bytes.size() || size > m_file.bytes.size() - offset)
        damaged("a part of it lies past the end of the file");
    return m_file.slice(offset, size);
}

template <typename Record>
Record ZipReader::record(std::uint64_t offset) const
{
    const auto found = loadUnaligned<Record>(slice(offset, sizeof(Record)).bytes.data());
    if (found.signature != Record().signature)
        damaged(fmt::format("there is no header at byte {}", offset));
    return found;
}

std::uint64_t ZipReader::findEnd() const
{
    constexpr std::size_t reach = sizeof(zip::End) + 0xFFFF; // A comment may follow.
    const std::string_view file = m_file.text();
    const std::size_t start = file.size() - std::min(file.size(), reach);
    const std::size_t found = file.substr(start).rfind("PK\x05\x06");
    if (found == std::string_view::npos || start + found + sizeof(zip::End) > file.size())
        badInput(
            "{} is truncated: the zip archive lacks its directory, as after an unfinished download or an "
            "interrupted save. Get the file again.",
            m_origin);
    return start + found;
}

ZipReader::ZipReader(Storage file, std::string origin) : m_file(std::move(file)), m_origin(std::move(origin))
{
    const std::uint64_t endOffset = findEnd();
    const auto end = record<zip::End>(endOffset);
    std::uint64_t count = end.entries;
    std::uint64_t offset = end.directoryOffset;
    const std::uint64_t locatorOffset = endOffset - std::min(endOffset, sizeof(zip::End64Locator));
    if (m_file.text().substr(locatorOffset).starts_with("PK\x06\x07")) {
        const auto end64 = record<zip::End64>(record<zip::End64Locator>(locatorOffset).offset);
        count = end64.entries;
        offset = end64.directoryOffset;
    }
    if (count > limits::zipEntries)
        damaged(fmt::format("its {} entries pass the limit of {}", count, limits::zipEntries));
    for (; count > 0; --count)
        offset = readEntry(offset);
    checkInflatedSize();
}

std::uint64_t ZipReader::readEntry(std::uint64_t offset)
{
    const auto header = record<zip::CentralHeader>(offset);
    const zip::EntryFields fields = header.fields;
    const std::uint64_t nameOffset = offset + sizeof header;
    const std::uint64_t extraOffset = nameOffset + fields.nameLength;
    Entry entry{fields.method, (fields.flags & 1) != 0, fields.crc,
                fields.size,   fields.packedSize,       header.headerOffset};

    std::string_view wide = findZip64Field(slice(extraOffset, fields.extraLength).text());
    for (std::uint64_t* value : {&entry.size, &entry.packedSize, &entry.headerOffset}) {
        if (*value == zip::inZip64 && wide.size() >= sizeof *value) {
            *value = loadUnaligned<std::uint64_t>(wide);
            wide.remove_prefix(sizeof *value);
        }
    }
    m_entries.insert_or_assign(slice(nameOffset, fields.nameLength).text(), entry);
    return extraOffset + fields.extraLength + header.commentLength;
}

void ZipReader::checkInflatedSize() const
{
    double total = 0;
    for (const auto& [name, entry] : m_entries)
        total += entry.method == zip::stored ? 0 : static_cast<double>(entry.size);
    if (total <= limits::inflatedAllowance)
        return;
    constexpr std::string_view remedy =
        "Repack it without compression (zip -0), which needs no memory to read.";
    if (total > static_cast<double>(limits::inflatedAllowance + limits::inflatedRatio * m_file.bytes.size()))
        badInput("{} would inflate to {}, past the limit of 256 MiB plus {} times its size. {}", m_origin,
                 formatBytes(total), limits::inflatedRatio, remedy);
    if (total > static_cast<double>(allocatableBytes()))
        badInput("{} would inflate to {}, more than the free memory. {}", m_origin, formatBytes(total),
                 remedy);
}

std::vector<std::string_view> ZipReader::names() const
{
    std::vector<std::string_view> names;
    names.reserve(m_entries.size());
    for (const auto& [name, entry] : m_entries)
        names.push_back(name);
    return names;
}

Storage ZipReader::read(std::string_view name)
{
    const auto found = m_entries.find(name);
    if (found == m_entries.end())
        damaged(fmt::format("it lacks the entry '{}'", name));
    Entry& entry = found->second;
    if (entry.content)
        return *entry.content;
    if (entry.encrypted || (entry.method != zip::stored && entry.method != zip::deflated))
        badInput("{} is encrypted, or compressed by another method than deflate. Repack it with zip -0.",
                 m_origin);

    // Only the local header knows the padding, and only the directory knows the sizes.
    const zip::EntryFields local = record<zip::LocalHeader>(entry.headerOffset).fields;
    const Storage packed =
        slice(entry.headerOffset + sizeof(zip::LocalHeader) + local.nameLength + local.extraLength,
              entry.packedSize);
    entry.content = entry.method == zip::stored ? packed : inflated(name, entry, packed);
    return *entry.content;
}

Storage ZipReader::inflated(std::string_view name, const Entry& entry, const Storage& packed) const
{
    const std::shared_ptr<std::byte[]> buffer(new (std::nothrow) std::byte[entry.size]);
    if (!buffer)
        badInput("{} does not fit in memory once inflated. Repack it without compression (zip -0).",
                 m_origin);
    const std::span content(buffer.get(), entry.size);
    if (!inflateInto(packed.bytes, content) ||
        crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size()) != entry.crc)
        damaged(fmt::format("the entry '{}' does not inflate to what was packed", name));
    return {buffer, content};
}

} // namespace tensorbench
