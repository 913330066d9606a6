// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/checkpoints/zip_writer.h"

#include "core/formats/bytes.h"
#include "core/formats/checkpoints/zip_format.h"

#include <zlib.h>

namespace tensorbench {

namespace {

template <typename Narrow>
Narrow clampedTo(std::uint64_t value)
{
    return static_cast<Narrow>(std::min<std::uint64_t>(value, std::numeric_limits<Narrow>::max()));
}

/// Holds those of the values that their own fields cannot.
std::string zip64Field(std::initializer_list<std::uint64_t> values)
{
    std::string wide;
    for (const std::uint64_t value : values) {
        if (value >= zip::inZip64)
            appendLittleEndian(wide, value);
    }
    std::string field;
    if (!wide.empty())
        appendLittleEndian(field,
                           zip::ExtraField{zip::zip64FieldId, static_cast<std::uint16_t>(wide.size())});
    return field + wide;
}

std::string paddingField(std::uint64_t position)
{
    constexpr std::uint64_t alignment = 64;
    constexpr std::uint16_t torchPaddingId = 0x4246;
    const auto length = static_cast<std::uint16_t>(-(position + sizeof(zip::ExtraField)) % alignment);
    std::string field;
    appendLittleEndian(field, zip::ExtraField{torchPaddingId, length});
    return field.append(length, '\0');
}

} // namespace

void ZipWriter::add(const std::string& name, std::uint64_t size,
                    const std::function<void(const ByteSink&)>& produce)
{
    const std::uint64_t offset = m_file.size();
    std::string extra = zip64Field({size, size});
    extra += paddingField(offset + sizeof(zip::LocalHeader) + name.size() + extra.size());
    zip::LocalHeader local{.fields = {.packedSize = clampedTo<std::uint32_t>(size),
                                      .size = clampedTo<std::uint32_t>(size),
                                      .nameLength = static_cast<std::uint16_t>(name.size()),
                                      .extraLength = static_cast<std::uint16_t>(extra.size())}};
    m_file.write(std::string(sizeof local, '\0') + name + extra);

    uLong crc = 0;
    produce([&](std::span<const std::byte> bytes) {
        if (!bytes.empty())
            crc = crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
        m_file.write(bytes);
    });
    local.fields.crc = static_cast<std::uint32_t>(crc);
    m_file.writeAt(offset, std::as_bytes(std::span(&local, 1)));

    extra = zip64Field({size, size, offset});
    zip::CentralHeader central{.fields = local.fields, .headerOffset = clampedTo<std::uint32_t>(offset)};
    central.fields.extraLength = static_cast<std::uint16_t>(extra.size());
    appendLittleEndian(m_directory, central);
    m_directory += name + extra;
    ++m_entries;
}

void ZipWriter::add(const std::string& name, std::string_view content)
{
    add(name, content.size(), [&](const ByteSink& sink) { sink(std::as_bytes(std::span(content))); });
}

void ZipWriter::commit()
{
    const std::uint64_t offset = m_file.size();
    const std::uint64_t size = m_directory.size();
    std::string end;
    appendLittleEndian(end, zip::End64{.entriesOnDisk = m_entries,
                                       .entries = m_entries,
                                       .directorySize = size,
                                       .directoryOffset = offset});
    appendLittleEndian(end, zip::End64Locator{.offset = offset + size});
    appendLittleEndian(end, zip::End{.entriesOnDisk = clampedTo<std::uint16_t>(m_entries),
                                     .entries = clampedTo<std::uint16_t>(m_entries),
                                     .directorySize = clampedTo<std::uint32_t>(size),
                                     .directoryOffset = clampedTo<std::uint32_t>(offset)});
    m_file.write(m_directory + end);
    m_file.commit();
}

} // namespace tensorbench
