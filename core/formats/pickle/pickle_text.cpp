// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/bytes.h"
#include "core/formats/pickle/pickle_heap.h"

#include <charconv>

namespace tensorbench::pickle {

namespace {

/// The same limit as Python's, because converting decimal digits takes quadratic time.
constexpr std::size_t maxDecimalDigits = 4300;

char32_t takeDigits(std::string_view& text, std::size_t count, int base)
{
    std::uint32_t code = 0;
    const std::string_view digits = text.substr(0, count);
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), code, base);
    if (error != std::errc() || code > 0x10FFFF)
        throw Malformed("a string has a faulty escape");
    text.remove_prefix(end - digits.data());
    return code;
}

} // namespace

std::string decimalToBytes(std::string_view digits)
{
    if (digits.ends_with('L'))
        digits.remove_suffix(1);
    const bool negative = digits.starts_with('-');
    digits.remove_prefix(negative ? 1 : 0);
    if (digits.empty() || digits.find_first_not_of("0123456789") != std::string_view::npos)
        throw Malformed("an integer is not a number");
    if (digits.size() > maxDecimalDigits)
        throw Malformed("a decimal integer passes the limit of 4300 digits");

    // Two's complement arithmetic, in enough bytes that it cannot overflow.
    std::string bytes(digits.size() / 2 + 2, '\0');
    for (const char digit : digits) {
        int carry = negative ? '0' - digit : digit - '0';
        for (char& byte : bytes) {
            carry += 10 * static_cast<unsigned char>(byte);
            byte = static_cast<char>(carry & 0xFF);
            carry >>= 8;
        }
    }
    return bytes;
}

double parseFloatLine(std::string_view line)
{
    double number = 0;
    const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), number);
    if (error != std::errc() || end != line.data() + line.size())
        throw Malformed("a float is not a number");
    return number;
}

std::string unquoteString(std::string_view line)
{
    if (line.size() < 2 || line.front() != line.back() || (line.front() != '\'' && line.front() != '"'))
        throw Malformed("a string lacks its quotes");
    line = line.substr(1, line.size() - 2);

    constexpr std::string_view escapes = "abfnrtv\\'\"";
    constexpr std::string_view meanings = "\a\b\f\n\r\t\v\\'\"";
    std::string text;
    while (!line.empty()) {
        const char next = line.front();
        line.remove_prefix(1);
        if (next != '\\' || line.empty()) {
            text += next;
        } else if (const std::size_t known = escapes.find(line.front()); known != std::string_view::npos) {
            text += meanings[known];
            line.remove_prefix(1);
        } else if (line.front() == 'x') {
            line.remove_prefix(1);
            text += static_cast<char>(takeDigits(line, 2, 16));
        } else {
            text += static_cast<char>(takeDigits(line, 3, 8));
        }
    }
    return text;
}

std::string unescapeUnicode(std::string_view line)
{
    std::string text;
    while (!line.empty()) {
        if (line.starts_with("\\u") || line.starts_with("\\U")) {
            const std::size_t count = line[1] == 'u' ? 4 : 8;
            line.remove_prefix(2);
            appendUtf8(text, takeDigits(line, count, 16));
        } else {
            appendUtf8(text, static_cast<unsigned char>(line.front()));
            line.remove_prefix(1);
        }
    }
    return text;
}

} // namespace tensorbench::pickle
