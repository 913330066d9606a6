// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/errors.h"

#include <string_view>

namespace tensorbench::contraction {

/// The tokens of OpenQASM, read one at a time. Every fault is a BadInput that names the line.
class QasmTokens {
public:
    /// Both must outlive this.
    QasmTokens(std::string_view text, const std::string& origin);

    /// Empty at the end of the text.
    std::string_view peek() const { return m_next; }
    bool seesName() const;
    std::string_view take();
    bool takeIf(std::string_view token);
    void expect(std::string_view token);
    std::string_view takeName(std::string_view what);
    std::int64_t takeInteger(std::string_view what);

    /// The line of the last token taken.
    int line() const { return m_takenLine; }
    [[noreturn]] void unexpected(std::string_view expected) const;
    template <typename... Args>
    [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const
    {
        badInput("{}, line {}: {}", m_origin, m_takenLine, fmt::format(format, std::forward<Args>(args)...));
    }

private:
    void skip(std::size_t bytes);
    void skipBlanksAndComments();
    std::size_t tokenLength() const;

    const std::string& m_origin;
    std::string_view m_rest; ///< Starts with the next token.
    std::string_view m_next;
    int m_nextLine = 1;
    int m_takenLine = 1;
};

} // namespace tensorbench::contraction
