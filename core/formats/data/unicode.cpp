// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/data/unicode.h"

#include "core/base/errors.h"
#include "core/formats/format_limits.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace tensorbench::unicode {

namespace {

const utf8proc_uint8_t* codeUnits(std::string_view text)
{
    return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

bool isAscii(char byte)
{
    return static_cast<unsigned char>(byte) < 0x80;
}

utf8proc_category_t category(char32_t code)
{
    return utf8proc_category(static_cast<utf8proc_int32_t>(code));
}

void refuseLongRunsOfMarks(std::string_view text)
{
    for (std::size_t run = 0; !text.empty();) {
        const Character next = firstCharacter(text);
        // Two halfwidth letters become marks when they are decomposed.
        const bool isMark =
            (category(next.code) >= UTF8PROC_CATEGORY_MN && category(next.code) <= UTF8PROC_CATEGORY_ME) ||
            next.code == 0xFF9E || next.code == 0xFF9F;
        run = isMark ? run + 1 : 0;
        if (run > limits::combiningMarks)
            badInput("The text passes the limit of {} combining marks in a row. Remove them.",
                     limits::combiningMarks);
        text.remove_prefix(next.length);
    }
}

void appendNormalised(std::string& out, std::string_view text, NormalForm form)
{
    if (text.size() > limits::combiningMarks)
        refuseLongRunsOfMarks(text);
    const bool composes = form == NormalForm::NFC || form == NormalForm::NFKC;
    const bool isCompatible = form == NormalForm::NFKC || form == NormalForm::NFKD;
    const int options = UTF8PROC_STABLE | (composes ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE) |
                        (isCompatible ? UTF8PROC_COMPAT : 0);
    utf8proc_uint8_t* mapped = nullptr;
    const utf8proc_ssize_t length =
        utf8proc_map(codeUnits(text), std::ssize(text), &mapped, static_cast<utf8proc_option_t>(options));
    const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(mapped, std::free);
    if (length < 0)
        throw std::runtime_error(utf8proc_errmsg(length));
    out.append(reinterpret_cast<const char*>(mapped), length);
}

} // namespace

std::string normalised(std::string_view text, NormalForm form)
{
    // ASCII is normal in every form, and only its last character can combine with what follows.
    std::string out;
    out.reserve(text.size());
    for (auto done = text.begin(); done != text.end();) {
        const auto other = std::find_if_not(done, text.end(), isAscii);
        const auto start = other == done ? other : other - 1;
        out.append(done, start);
        done = std::find_if(other, text.end(), isAscii);
        appendNormalised(out, {start, done}, form);
    }
    return out;
}

bool Character::isSpace() const
{
    return (code >= '\t' && code <= '\r') || code == 0x85 ||
           (category(code) >= UTF8PROC_CATEGORY_ZS && category(code) <= UTF8PROC_CATEGORY_ZP);
}

bool Character::isWordCharacter() const
{
    // Letters, marks, digits and letter-like numbers are consecutive categories.
    const bool isJoiner = code == 0x200C || code == 0x200D;
    return (category(code) >= UTF8PROC_CATEGORY_LU && category(code) <= UTF8PROC_CATEGORY_NL) ||
           category(code) == UTF8PROC_CATEGORY_PC || isJoiner;
}

Character firstCharacter(std::string_view text)
{
    utf8proc_int32_t code = 0;
    const utf8proc_ssize_t length = utf8proc_iterate(codeUnits(text), std::ssize(text), &code);
    return length <= 0 ? Character()
                       : Character{static_cast<char32_t>(code), static_cast<std::size_t>(length)};
}

Character lastCharacter(std::string_view text)
{
    const auto isContinuation = [](unsigned char byte) { return (byte & 0xC0U) == 0x80U; };
    std::size_t start = text.empty() ? 0 : text.size() - 1;
    while (start > 0 && isContinuation(text[start]))
        --start;
    return firstCharacter(text.substr(start));
}

} // namespace tensorbench::unicode
