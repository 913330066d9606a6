// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/report/grid.h"

#include "core/base/documents.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/cells.h"
#include "core/report/text_report.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace tensorbench {
namespace {

using Header = GridLayout::Header;

constexpr std::size_t mostGridRows = 100, mostGridColumns = 12, mostGridMeasures = 6;

/// Adds a header that is not there yet. Nothing once the grid is full.
std::optional<int> placeOf(Header header, std::vector<Header>& headers, std::size_t most)
{
    const auto place = std::ranges::find(headers, header.value, &Header::value) - headers.begin();
    if (place == std::ssize(headers)) {
        if (headers.size() == most)
            return std::nullopt;
        if (header.label.empty())
            header.label = header.value;
        headers.push_back(std::move(header));
    }
    return static_cast<int>(place);
}

std::vector<Header> listedHeaders(const Json& list, std::size_t most)
{
    std::vector<Header> headers;
    for (const Json& item : list) {
        const auto text = [&](const char* key) { return exactCell(memberOf(item, key)); };
        placeOf({item.is_object() ? text("value") : exactCell(item), text("label"), text("note")}, headers,
                most);
    }
    return headers;
}

std::vector<GridLayout::Measure> measuresOf(const Chart& chart, const Table& table)
{
    std::vector<GridLayout::Measure> measures;
    for (const std::string& name : chart.y) {
        const auto column = table.columnIndex(name);
        if (!column || measures.size() == mostGridMeasures)
            continue;
        const Json style = memberOf(memberOf(chart.options, "values"), name.c_str());
        const std::string title = exactCell(memberOf(style, "title"));
        const double digits = cellNumber(memberOf(style, "digits"));
        measures.push_back({*column, title.empty() ? columnTitle(table.columns[*column]) : title,
                            exactCell(memberOf(style, "pattern")),
                            digits >= 1 && digits <= 17 ? static_cast<int>(digits) : 0});
    }
    return measures;
}

std::string valueText(const GridLayout::Measure& measure, const Table& table, Json cell)
{
    if (measure.digits > 0 && cell.is_number())
        cell = parseNumber(fmt::format("{:.{}g}", cell.get<double>(), measure.digits)).value_or(NAN);
    // A pattern brings its own unit.
    return displayCell(cell, measure.pattern.empty() ? table.columns[measure.column].unit : "");
}

/// A line of the grid in the terminal: the row's label, the values of each cell, and remarks.
std::vector<Json> textRow(const GridLayout& grid, int row, std::vector<std::string>& footnotes)
{
    constexpr std::size_t longestInPlace = 24;
    std::vector<Json> line{grid.rows[row].label};
    std::vector<std::string> remarks;
    for (int column = 0; column < std::ssize(grid.columns); ++column) {
        const std::size_t first = line.size();
        line.resize(first + grid.measures.size());
        const auto found = grid.cells.find({row, column});
        if (found == grid.cells.end() || grid.measures.empty())
            continue;
        const GridLayout::Cell& cell = found->second;
        for (std::size_t measure = 0; measure < cell.values.size(); ++measure) {
            if (const std::string& value = cell.values[measure]; !value.empty())
                line[first + measure] = parseNumber(value) ? Json(*parseNumber(value)) : Json(value);
        }
        if (!cell.hasResult() && cell.note.size() > longestInPlace) {
            if (std::ranges::count(footnotes, cell.note) == 0)
                footnotes.push_back(cell.note);
            line[first] =
                fmt::format("[{}]", std::ranges::find(footnotes, cell.note) - footnotes.begin() + 1);
        } else if (!cell.hasResult()) {
            line[first] = cell.note;
        }
        for (const std::string& remark : {cell.mark, cell.hasResult() ? cell.note : ""}) {
            if (!remark.empty())
                remarks.push_back(grid.columns[column].label + ": " + remark);
        }
    }
    line.push_back(remarks.empty() ? Json() : Json(fmt::format("{}", fmt::join(remarks, "; "))));
    return line;
}

} // namespace

GridLayout::GridLayout(const Chart& chart, const Table& table)
    : rows(listedHeaders(memberOf(chart.options, "rows"), mostGridRows)),
      columns(listedHeaders(memberOf(chart.options, "columns"), mostGridColumns)),
      measures(measuresOf(chart, table)),
      caption(exactCell(memberOf(chart.options, "caption")))
{
    const Json filter = memberOf(chart.options, "where");
    bool isCut = false;
    for (std::size_t index = 0; index < table.rows.size(); ++index) {
        const auto text = [&](const std::string& name) {
            const auto column = table.columnIndex(name);
            return column ? exactCell(table.rows[index][*column]) : "";
        };
        const auto conditions = filter.items();
        if (filter.is_object() &&
            std::any_of(conditions.begin(), conditions.end(), [&](const auto& condition) {
                return text(condition.key()) != exactCell(condition.value());
            }))
            continue;
        const auto row = placeOf({text(chart.series), ""}, rows, mostGridRows);
        const auto column = placeOf({text(chart.x), ""}, columns, mostGridColumns);
        if (!row || !column) {
            isCut = true;
            continue;
        }
        Cell cell{.tableRow = index,
                  .note = text(exactCell(memberOf(chart.options, "note"))),
                  .mark = text(exactCell(memberOf(chart.options, "mark")))};
        for (const Measure& measure : measures) {
            const Json& value = table.rows[index][measure.column];
            const bool isAbsent = cell.values.empty() && value == 0 && !cell.note.empty();
            cell.values.push_back(isAbsent ? "" : valueText(measure, table, value));
        }
        cells[{*row, *column}] = std::move(cell);
    }
    if (isCut)
        caption += fmt::format("{}Only the first {} rows and {} columns are shown.",
                               caption.empty() ? "" : " ", mostGridRows, mostGridColumns);
}

std::string GridLayout::phrase(const Cell& cell, std::size_t measure) const
{
    const std::string& pattern = measures[measure].pattern;
    const std::string& value = cell.values[measure];
    return pattern.empty() || value.empty() ? value : replaceAll(pattern, "{}", value);
}

std::string gridToText(const Chart& chart, const Table& table)
{
    const GridLayout grid(chart, table);
    const auto series = table.columnIndex(chart.series);
    Table text{.title = chart.title,
               .columns = {{.title = series ? columnTitle(table.columns[*series]) : ""}}};
    for (const Header& column : grid.columns) {
        for (const GridLayout::Measure& measure : grid.measures) {
            const bool isFirst = &measure == &grid.measures.front();
            text.columns.push_back({.title = (isFirst ? column.label + ": " : "") + measure.title});
        }
    }
    text.columns.emplace_back();
    std::vector<std::string> footnotes;
    for (int row = 0; row < std::ssize(grid.rows); ++row)
        text.rows.push_back(textRow(grid, row, footnotes));
    std::string below;
    for (std::size_t index = 0; index < footnotes.size(); ++index)
        below += fmt::format("  [{}] {}\n", index + 1, footnotes[index]);
    return tableToText(text) + printable(below + (grid.caption.empty() ? "" : "  " + grid.caption + "\n"));
}

} // namespace tensorbench
