// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/pickle/pickle_numpy.h"

#include "core/formats/bytes.h"
#include "core/formats/small_floats.h"

#include <algorithm>
#include <charconv>

namespace tensorbench::pickle {

namespace {

std::uint64_t loadWord(std::string_view bytes, std::size_t size, bool bigEndian)
{
    std::uint64_t word = 0;
    bytes.copy(reinterpret_cast<char*>(&word), size);
    return bigEndian ? __builtin_bswap64(word) >> (64 - 8 * size) : word;
}

} // namespace

bool isNumpyCore(std::string_view name, std::string_view function)
{
    if (!name.ends_with(function))
        return false;
    name.remove_suffix(function.size());
    return name == "numpy.core." || name == "numpy._core.";
}

std::optional<NumpyType> NumpyType::of(Value dtype)
{
    if (dtype.name() != "numpy.dtype" || dtype.arguments().empty())
        return std::nullopt;
    const std::string_view code = dtype.arguments()[0].text();
    std::uint16_t count = 0;
    if (code.size() < 2 || code.size() > 4 ||
        std::from_chars(code.data() + 1, code.data() + code.size(), count).ec != std::errc())
        return std::nullopt;

    const auto state = dtype.state().items();
    const NumpyType type{code[0], code[0] == 'U' ? 4U * count : count,
                         state.size() > 1 && state[1].text() == ">"};
    const bool isWord = std::has_single_bit(count) && count <= 8;
    const bool isWhole = type.kind == 'b' || type.kind == 'i' || type.kind == 'u';
    if (type.kind == 'U' || (isWord && (isWhole || (type.kind == 'f' && count > 1))))
        return type;
    return std::nullopt;
}

NumpyType::Element NumpyType::read(std::string_view bytes) const
{
    if (kind == 'U') {
        std::string text;
        for (std::size_t i = 0; i < size; i += 4)
            appendUtf8(text, static_cast<char32_t>(
                                 std::min<std::uint64_t>(loadWord(bytes.substr(i), 4, bigEndian), 0x10FFFF)));
        text.erase(text.find_last_not_of('\0') + 1);
        return text;
    }
    const std::uint64_t word = loadWord(bytes, size, bigEndian);
    const std::size_t unusedBits = 64 - 8 * size;
    switch (kind) {
    case 'b':
        return word != 0;
    case 'u':
        return word;
    case 'i':
        return static_cast<std::int64_t>(word << unusedBits) >> unusedBits;
    default:
        if (size == 8)
            return std::bit_cast<double>(word);
        return double{size == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(word))
                                : halfToFloat(static_cast<std::uint16_t>(word))};
    }
}

} // namespace tensorbench::pickle
