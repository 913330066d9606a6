// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

// Numbers and characters in raw bytes. Callers check the bounds.
namespace tensorbench {

static_assert(std::endian::native == std::endian::little);

template <typename T>
T loadUnaligned(const void* address)
{
    T value;
    std::memcpy(&value, address, sizeof value);
    return value;
}

template <typename T>
T loadUnaligned(std::string_view bytes)
{
    return loadUnaligned<T>(&bytes.front());
}

template <typename T>
void appendLittleEndian(std::string& out, T value)
{
    out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

inline void appendUtf8(std::string& out, char32_t character)
{
    if (character < 0x80) {
        out += static_cast<char>(character);
        return;
    }
    const int trailing = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    out += static_cast<char>((0xFF80U >> trailing) | (character >> (6 * trailing)));
    for (int i = trailing - 1; i >= 0; --i)
        out += static_cast<char>(0x80U | ((character >> (6 * i)) & 0x3FU));
}

} // namespace tensorbench
