// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/circuits/qasm_tokens.h"

#include <algorithm>
#include <charconv>

namespace tensorbench::contraction {
namespace {

bool isDecimalDigit(char character)
{
    return character >= '0' && character <= '9';
}

bool startsName(char character)
{
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
           character == '_';
}

} // namespace

QasmTokens::QasmTokens(std::string_view text, const std::string& origin) : m_origin(origin), m_rest(text)
{
    take();
    m_takenLine = m_nextLine;
}

void QasmTokens::skip(std::size_t bytes)
{
    const std::string_view passed = m_rest.substr(0, bytes);
    m_nextLine += static_cast<int>(std::ranges::count(passed, '\n'));
    m_rest.remove_prefix(passed.size());
}

void QasmTokens::skipBlanksAndComments()
{
    constexpr std::string_view noBreakSpace = "\u00a0";
    while (true) {
        skip(m_rest.find_first_not_of(" \t\r\n"));
        if (m_rest.starts_with(noBreakSpace))
            skip(noBreakSpace.size());
        else if (m_rest.starts_with("//"))
            skip(m_rest.find('\n'));
        else if (m_rest.starts_with("/*") && m_rest.find("*/", 2) != std::string_view::npos)
            skip(m_rest.find("*/", 2) + 2);
        else
            return;
    }
}

std::size_t QasmTokens::tokenLength() const
{
    const auto lengthWhile = [&](const auto& continues) {
        std::size_t length = 1;
        while (length < m_rest.size() && continues(m_rest[length], m_rest[length - 1]))
            ++length;
        return length;
    };
    if (m_rest.empty())
        return 0;
    if (startsName(m_rest[0]))
        return lengthWhile([](char next, char) { return startsName(next) || isDecimalDigit(next); });
    if (isDecimalDigit(m_rest[0]) || m_rest[0] == '.') {
        return lengthWhile([](char next, char last) {
            return isDecimalDigit(next) || next == '.' || next == 'e' || next == 'E' ||
                   ((next == '-' || next == '+') && (last == 'e' || last == 'E'));
        });
    }
    if (m_rest[0] == '"' || m_rest[0] == '\'')
        return std::min(m_rest.find_first_of("\"'\n", 1), m_rest.size() - 1) + 1;
    if (m_rest.starts_with("->"))
        return 2;
    return lengthWhile([](char next, char) { return (next & 0xC0) == 0x80; }); // One UTF-8 character.
}

std::string_view QasmTokens::take()
{
    const std::string_view taken = m_next;
    m_takenLine = m_nextLine;
    skip(taken.size());
    skipBlanksAndComments();
    m_next = m_rest.substr(0, tokenLength());
    return taken;
}

bool QasmTokens::seesName() const
{
    return !m_next.empty() && startsName(m_next[0]);
}

bool QasmTokens::takeIf(std::string_view token)
{
    const bool matches = m_next == token;
    if (matches)
        take();
    return matches;
}

void QasmTokens::expect(std::string_view token)
{
    if (!takeIf(token))
        unexpected(fmt::format("'{}'", token));
}

std::string_view QasmTokens::takeName(std::string_view what)
{
    if (!seesName())
        unexpected(what);
    return take();
}

std::int64_t QasmTokens::takeInteger(std::string_view what)
{
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(m_next.data(), m_next.data() + m_next.size(), number);
    if (error != std::errc() || end != m_next.data() + m_next.size())
        unexpected(what);
    take();
    return number;
}

void QasmTokens::unexpected(std::string_view expected) const
{
    // A missing semicolon belongs to the line that lacks it.
    badInput("{}, line {}: expected {}, but found {}.", m_origin,
             expected == "';'" || m_next.empty() ? m_takenLine : m_nextLine, expected,
             m_next.empty() ? "the end of the file" : fmt::format("'{:.40}'", m_next));
}

} // namespace tensorbench::contraction
