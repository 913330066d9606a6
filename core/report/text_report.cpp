// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/report/text_report.h"

#include "core/base/text.h"
#include "core/report/cells.h"
#include "core/report/grid.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace tensorbench {
namespace {

using Grid = std::vector<std::vector<std::string>>;

std::size_t characterCount(std::string_view text)
{
    return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

/// Text from a file must not steer the terminal or break the columns.
std::string onOneLine(std::string text)
{
    std::ranges::replace_if(text, [](char byte) { return byte == '\n' || byte == '\t'; }, ' ');
    return printable(text);
}

std::string aligned(const Grid& lines, const std::vector<bool>& toTheRight)
{
    constexpr std::size_t widestPadding = 100;
    std::vector<std::size_t> widths(toTheRight.size());
    for (const auto& line : lines) {
        for (std::size_t i = 0; i < line.size(); ++i)
            widths[i] = std::max(widths[i], std::min(characterCount(line[i]), widestPadding));
    }
    std::string text;
    for (const auto& line : lines) {
        for (std::size_t i = 0; i < line.size(); ++i) {
            const std::string padding(widths[i] - std::min(widths[i], characterCount(line[i])), ' ');
            text += "  " + onOneLine(toTheRight[i] ? padding + line[i] : line[i] + padding);
        }
        text.erase(text.find_last_not_of(' ') + 1);
        text += '\n';
    }
    return text;
}

} // namespace

std::string tableToText(const Table& table)
{
    Grid lines(table.rows.size() + 1);
    std::vector<bool> toTheRight;
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
        if (std::ranges::all_of(table.rows, [&](const auto& row) { return row[i].is_null(); }))
            continue;
        toTheRight.push_back(std::ranges::any_of(table.rows, [&](const auto& row) {
            return !row[i].is_boolean() && std::isfinite(cellNumber(row[i]));
        }));
        lines[0].push_back(columnTitle(table.columns[i]));
        for (std::size_t row = 0; row < table.rows.size(); ++row)
            lines[row + 1].push_back(displayCell(table.rows[row][i], table.columns[i].unit));
    }
    return fmt::format("{}\n{}", onOneLine(table.title.empty() ? table.name : table.title),
                       aligned(lines, toTheRight));
}

std::string resultToText(const Report& report, const std::vector<std::string>& tableNames)
{
    std::vector<std::string> parts;
    for (const std::string& name : tableNames) {
        const Table* table = report.findTable(name);
        if (!table || table->rows.empty())
            continue;
        const std::size_t partsBefore = parts.size();
        for (const Chart& chart : report.charts) {
            if (chart.kind == "grid" && chart.table == name)
                parts.push_back(gridToText(chart, *table));
        }
        if (parts.size() == partsBefore)
            parts.push_back(tableToText(*table));
    }
    Grid figures;
    for (const Column& headline : report.headlines) {
        if (const Json& value = report.summary.at(headline.name); !value.is_null())
            figures.push_back({columnTitle(headline), displayCell(value, headline.unit)});
    }
    if (!figures.empty())
        parts.push_back(aligned(figures, {false, false}));
    if (!report.answer.empty())
        parts.push_back(onOneLine(report.answer) + '\n');
    return fmt::format("{}", fmt::join(parts, "\n"));
}

} // namespace tensorbench
