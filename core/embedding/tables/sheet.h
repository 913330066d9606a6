// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tensorbench::embedding {

/// Rows of cells, separated by tabs, semicolons, commas, bars or spaces.
struct Sheet {
    struct Row {
        std::size_t line = 0;
        std::vector<std::string> cells{};
        std::size_t width = 0; ///< Also counts the empty cells that were dropped.
        bool startsWithBlank = false;
    };

    /// Throws BadInput, in which `name` stands for the text.
    Sheet(std::string_view text, std::string name);

    /// "shapes.csv, line 3"
    std::string placeOf(const Row& row) const;
    /// Reads a whole number, with or without thousands marks. Throws BadInput for a cell such as "1.000" if
    /// nothing else in the sheet shows what the mark means.
    std::optional<std::int64_t> count(const std::string& cell, const Row& row) const;
    /// The same for a number that may have a fraction.
    std::optional<double> number(const std::string& cell, const Row& row) const;

    std::string origin;
    char separator = ' ';
    std::vector<Row> rows;     ///< Without blank lines and comments.
    std::vector<Row> comments; ///< The lines that start with '#', without it.
    std::string thousandsMarks = " '";
    std::string decimalMarks;
};

/// Digits with any signs, marks and suffix that a number may have.
bool looksNumeric(const std::string& cell);
/// How many marks the text has, if they all stand where thousands marks do. Otherwise 0.
std::size_t thousandsGroups(std::string_view text, char mark);

} // namespace tensorbench::embedding
