// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/report/report.h"

#include <map>

namespace tensorbench {

/// What a chart of the kind `grid` shows, for the window and the terminal. docs/plugins.md has its options.
struct GridLayout {
    struct Header {
        std::string value;
        std::string label;
        std::string note{};
    };
    /// How one of the chart's y columns is written.
    struct Measure {
        std::size_t column = 0;
        std::string title{};
        std::string pattern{}; ///< "batch {}"
        int digits = 0;        ///< Significant ones. Zero keeps all.
    };
    struct Cell {
        std::size_t tableRow = 0;
        /// One for each measure, without its pattern. Empty for null, and for a first value of zero.
        std::vector<std::string> values{};
        std::string note{};
        std::string mark{};

        bool hasResult() const { return !values.empty() && !values.front().empty(); }
    };
    using Place = std::pair<int, int>; ///< A row and a column.

    std::vector<Header> rows, columns;
    std::vector<Measure> measures;
    std::map<Place, Cell> cells;
    std::string caption;

    GridLayout() = default;
    GridLayout(const Chart& chart, const Table& table);

    /// A value in its pattern: "batch 14". Empty where the value is.
    std::string phrase(const Cell& cell, std::size_t measure) const;
};

/// The grid in aligned columns, with its title, notes and caption.
std::string gridToText(const Chart& chart, const Table& table);

} // namespace tensorbench
