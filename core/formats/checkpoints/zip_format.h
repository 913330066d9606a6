// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>

// The records of a zip archive, as they lie in the file.
namespace tensorbench::zip {

/// In a 32-bit field, says that the value is in a Zip64 field.
inline constexpr std::uint32_t inZip64 = 0xFFFFFFFF;
inline constexpr std::uint16_t zip64FieldId = 1;
inline constexpr std::uint16_t stored = 0;
inline constexpr std::uint16_t deflated = 8;

#pragma pack(push, 1)

struct EntryFields {
    std::uint16_t versionNeeded = 45;
    std::uint16_t flags = 0;
    std::uint16_t method = stored;
    std::uint16_t time = 0;
    std::uint16_t date = 0x21; ///< 1 January 1980, the earliest.
    std::uint32_t crc = 0;
    std::uint32_t packedSize = 0;
    std::uint32_t size = 0;
    std::uint16_t nameLength = 0;
    std::uint16_t extraLength = 0;
};

struct LocalHeader {
    std::uint32_t signature = 0x04034B50;
    EntryFields fields;
};

struct CentralHeader {
    std::uint32_t signature = 0x02014B50;
    std::uint16_t versionMadeBy = 45;
    EntryFields fields;
    std::uint16_t commentLength = 0;
    std::uint16_t disk = 0;
    std::uint16_t internalAttributes = 0;
    std::uint32_t externalAttributes = 0;
    std::uint32_t headerOffset = 0;
};

struct ExtraField {
    std::uint16_t id = 0;
    std::uint16_t length = 0;
};

struct End64 {
    std::uint32_t signature = 0x06064B50;
    std::uint64_t remainingSize = 44;
    std::uint16_t versionMadeBy = 45;
    std::uint16_t versionNeeded = 45;
    std::uint32_t disk = 0;
    std::uint32_t directoryDisk = 0;
    std::uint64_t entriesOnDisk = 0;
    std::uint64_t entries = 0;
    std::uint64_t directorySize = 0;
    std::uint64_t directoryOffset = 0;
};

struct End64Locator {
    std::uint32_t signature = 0x07064B50;
    std::uint32_t disk = 0;
    std::uint64_t offset = 0;
    std::uint32_t disks = 1;
};

struct End {
    std::uint32_t signature = 0x06054B50;
    std::uint16_t disk = 0;
    std::uint16_t directoryDisk = 0;
    std::uint16_t entriesOnDisk = 0;
    std::uint16_t entries = 0;
    std::uint32_t directorySize = 0;
    std::uint32_t directoryOffset = 0;
    std::uint16_t commentLength = 0;
};

#pragma pack(pop)

} // namespace tensorbench::zip
