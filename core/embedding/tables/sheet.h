// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tensorbench::embedding {

/// Rows of cells, separated by tabs, semicolons, commas, bars or spaces, without blank rows and # comments.
class Sheet {
public:
    struct Row {
        std::size_t line = 0;
        std::vector<std::string> cells;
    };

    explicit Sheet(std::string_view text);

    const std::vector<Row>& rows() const { return m_rows; }
    /// Without its mark. It has no cells where there is none.
    const Row& lastCommentAboveRows() const { return m_comment; }
    bool isSpaceSeparated() const { return m_separator == ' '; }

    /// Reads a whole number, with or without thousands marks.
    std::optional<std::int64_t> count(const std::string& cell) const;
    /// True for a cell such as "1.000" when nothing else in the sheet shows what the mark means.
    bool isAmbiguous(const std::string& cell) const;

private:
    char m_separator = ' ';
    std::vector<Row> m_rows;
    Row m_comment;
    std::string m_thousandsMarks = " '";
};

/// Digits with any signs, marks and suffix that a number may have.
bool looksNumeric(const std::string& cell);

} // namespace tensorbench::embedding
