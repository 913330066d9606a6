// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/checkpoints/zip_reader.h"

#include "core/base/errors.h"
#include "core/base/machine.h"
#include "core/base/units.h"
#include "core/formats/bytes.h"
#include "core/formats/format_limits.h"

namespace tensorbench {
namespace {

constexpr std::string_view repackAdvice =
    "Repack it without compression (zip -0), which needs no memory to read.";

/// libzip loads the whole directory before it tells the count. Only a Zip64 end record can pass the limit.
std::uint64_t declaredEntries(std::string_view file)
{
    constexpr std::size_t reach = 0x10000 + 100; // The end records, and the longest comment.
    constexpr std::size_t countOffset = 32;
    const std::string_view end = file.substr(file.size() - std::min(file.size(), reach));
    const std::size_t locator = end.rfind("PK\6\7");
    if (locator == std::string_view::npos || end.size() - locator < 24 ||
        end.substr(locator + 20, 4) != "PK\5\6")
        return 0;
    const auto record = loadUnaligned<std::uint64_t>(end.substr(locator + 8));
    const std::string_view fields = file.substr(std::min<std::uint64_t>(record, file.size()));
    return fields.size() < countOffset + 8 ? 0 : loadUnaligned<std::uint64_t>(fields.substr(countOffset));
}

bool lacksDirectory(const zip_error_t& error)
{
#ifdef ZIP_ER_TRUNCATED_ZIP // Older versions of libzip report ZIP_ER_NOZIP instead.
    if (error.zip_err == ZIP_ER_TRUNCATED_ZIP)
        return true;
#endif
    return error.zip_err == ZIP_ER_NOZIP;
}

} // namespace

void ZipReader::damaged(std::string_view cause) const
{
    badInput("{} is a damaged zip archive: {}. Get the file again.", m_origin, cause);
}

ZipReader::ZipReader(Storage file, std::string origin) : m_file(std::move(file)), m_origin(std::move(origin))
{
    if (const std::uint64_t count = declaredEntries(m_file.text()); count > limits::zipEntries)
        damaged(fmt::format("its {} entries pass the limit of {}", count, limits::zipEntries));
    zip_error_t error{};
    m_source = zip_source_buffer_create(m_file.bytes.data(), m_file.bytes.size(), 0, &error);
    m_archive.reset(zip_open_from_source(m_source, ZIP_RDONLY, &error));
    if (!m_archive) {
        zip_source_free(m_source);
        if (lacksDirectory(error))
            badInput(
                "{} is truncated: the zip archive lacks its directory, as after an unfinished download or an "
                "interrupted save. Get the file again.",
                m_origin);
        damaged("its directory cannot be read");
    }

    double inflated = 0;
    zip_stat_t entry;
    while (zip_stat_index(m_archive.get(), m_names.size(), 0, &entry) == 0) {
        m_names.emplace_back(entry.name);
        inflated += entry.comp_method == ZIP_CM_STORE ? 0 : static_cast<double>(entry.size);
    }
    if (inflated >
        static_cast<double>(limits::inflatedAllowance + limits::inflatedRatio * m_file.bytes.size()))
        badInput("{} would inflate to {}, past the limit of 256 MiB plus {} times its size. {}", m_origin,
                 formatBytes(inflated), limits::inflatedRatio, repackAdvice);
    if (inflated > limits::inflatedAllowance && inflated > static_cast<double>(allocatableBytes()))
        badInput("{} would inflate to {}, more than the free memory. {}", m_origin, formatBytes(inflated),
                 repackAdvice);
}

bool ZipReader::contains(const std::string& name) const
{
    return zip_name_locate(m_archive.get(), name.c_str(), 0) >= 0;
}

Storage ZipReader::read(const std::string& name)
{
    if (const auto known = m_contents.find(name); known != m_contents.end())
        return known->second;
    zip_stat_t entry;
    if (zip_stat(m_archive.get(), name.c_str(), 0, &entry) != 0)
        damaged(fmt::format("it lacks the entry '{}'", name));
    // With this flag libzip skips the checksum, which torch.save may leave out.
    const bool isStored = entry.comp_method == ZIP_CM_STORE;
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> stream(
        zip_fopen_index(m_archive.get(), entry.index, isStored ? ZIP_FL_COMPRESSED : 0), zip_fclose);
    if (!stream)
        badInput("{}: the entry '{}' cannot be read: {}. Repack the file with zip -0, or get it again.",
                 m_origin, name, zip_strerror(m_archive.get()));
    if (!isStored)
        return m_contents[name] = inflate(stream.get(), entry);
    if (entry.size == 0)
        return m_file.slice(0, 0);

    // libzip has no call for an entry's offset. After one byte is read, its source stands just past that.
    std::byte first{};
    const std::int64_t offset = zip_fread(stream.get(), &first, 1) == 1 ? zip_source_tell(m_source) - 1 : -1;
    if (offset < 0 || entry.size > m_file.bytes.size() - offset)
        damaged(fmt::format("the entry '{}' lies past the end of the file", name));
    return m_contents[name] = m_file.slice(offset, entry.size);
}

Storage ZipReader::inflate(zip_file_t* stream, const zip_stat_t& entry) const
{
    // Asking for one byte more makes libzip reach the end, where it compares the checksum.
    const std::shared_ptr<std::byte[]> buffer(new (std::nothrow) std::byte[entry.size + 1]);
    if (!buffer)
        badInput("{} does not fit in memory once inflated. {}", m_origin, repackAdvice);
    constexpr std::uint64_t largestPiece = 1024 * limits::mebibyte; // zlib counts in 32 bits.
    std::uint64_t size = 0;
    std::int64_t count = 0;
    while ((count = zip_fread(stream, buffer.get() + size, std::min(entry.size + 1 - size, largestPiece))) >
           0)
        size += count;
    if (count < 0 || size != entry.size)
        damaged(fmt::format("the entry '{}' does not inflate to what was packed", entry.name));
    return {buffer, std::span(buffer.get(), size)};
}

} // namespace tensorbench
