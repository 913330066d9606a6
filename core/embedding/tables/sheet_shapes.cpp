// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/tables/sheet_shapes.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/embedding/tables/shape_fields.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>
#include <span>

namespace tensorbench::embedding {
namespace {

using Row = Sheet::Row;

constexpr const char* headerAdvice =
    "Name the columns in a header: 'rows', 'dim' and, if there is one, 'bag_size'.";

/// Which column holds each field.
struct SheetLayout {
    std::array<std::optional<std::size_t>, fieldCount> columns{};
    std::string rowsSuffix{}; ///< "M" under "rows (millions)".
    /// A name of several words fills several cells where spaces separate them.
    std::size_t nameColumn = 0;
    std::size_t nameCells = 0;

    std::string cell(const Row& row, std::size_t field) const
    {
        const std::size_t column = columns.at(field).value_or(row.cells.size());
        const std::string text = column < row.cells.size() ? row.cells[column] : "";
        return field == 0 && !text.empty() ? text + rowsSuffix : text;
    }
};

bool isWord(const std::string& cell)
{
    return cell.find_first_of("0123456789+-.") != 0;
}

std::ptrdiff_t countNumbers(std::span<const std::string> cells)
{
    return std::ranges::count_if(cells, looksNumeric);
}

bool namesRowsAndWidth(const Row& row)
{
    const auto names = [&](std::size_t field) {
        return std::ranges::any_of(row.cells,
                                   [&](const std::string& cell) { return findField(cell) == field; });
    };
    return names(0) && names(1);
}

/// Where spaces separate cells, they also split "rows (M)".
Row withUnitsJoined(Row header)
{
    for (std::size_t column = header.cells.size() - 1; column > 0; --column) {
        if (header.cells[column].find_first_of("([") == 0) {
            header.cells[column - 1] += ' ' + header.cells[column];
            header.cells.erase(header.cells.begin() + static_cast<std::ptrdiff_t>(column));
        }
    }
    return header;
}

SheetLayout layoutOfHeader(const Row& header, const std::string& place,
                           const std::set<std::size_t>& textColumns)
{
    SheetLayout layout;
    for (std::size_t column = 0; column < header.cells.size(); ++column) {
        if (const auto field = fieldNamed(header.cells[column], place)) {
            if (std::exchange(layout.columns.at(*field), column))
                badInput("{}: two columns give the {}. Keep one.", place, fieldTitle(*field));
            layout.rowsSuffix += suffixOfUnit(header.cells[column], place);
        }
    }
    // Without a known title, the names are in the first column, if that holds words.
    const auto titled = findNameTitle(header.cells);
    layout.nameColumn = titled.value_or(0);
    layout.nameCells = titled || (textColumns.contains(0) && !findField(header.cells[0])) ? 1 : 0;
    return layout;
}

/// True if a number such as 1,460 may have been split into these cells.
bool mayBeSplitNumber(const Row& row, std::size_t column)
{
    return column + 1 < row.cells.size() &&
           thousandsGroups(row.cells[column] + ',' + row.cells[column + 1], ',') == 1;
}

/// Refuses a row whose cells have slid into other columns than the header's.
void requireFit(const Sheet& sheet, const Row& row, const Row& header, const SheetLayout& layout,
                std::size_t leastWidth)
{
    bool isShifted = row.cells.size() > header.cells.size();
    if (sheet.separator == ' ') {
        // A name of two words makes the header longer than its rows.
        for (std::size_t column = 0; column < row.cells.size() && row.cells.size() < header.cells.size();
             ++column)
            isShifted |= looksNumeric(row.cells[column]) && !findField(header.cells[column]);
    } else if (row.width > std::max(header.width, leastWidth)) {
        isShifted |= mayBeSplitNumber(row, *layout.columns[0]);
    }
    if (isShifted)
        badInput(
            "{} has {} cells, and the header has {}. Write numbers without thousands marks, and put names "
            "that hold the separator in quotes.",
            sheet.placeOf(row), sheet.separator == ' ' ? row.cells.size() : row.width, header.cells.size());
}

/// Refuses a row in which a split number fills a spare column, so that its cells still fit the header.
void refuseSplitIntoSpareColumn(const Sheet& sheet, const Row& row, const SheetLayout& layout,
                                const std::set<std::size_t>& textColumns, bool isWiderThanOthers)
{
    const std::size_t first = *layout.columns[0];
    if (sheet.separator != ',' || !mayBeSplitNumber(row, first))
        return;
    const std::size_t last = row.cells.size() - 1;
    const bool endsInStrayNumber =
        last > first + 1 && looksNumeric(row.cells[last]) &&
        (textColumns.contains(last) ||
         (isWiderThanOthers && sheet.number(row.cells[last], row) > sheet.number(row.cells[first], row)));
    if (endsInStrayNumber || row.cells[first + 1].starts_with('0'))
        badInput("{}: '{},{}' may be one number or two. Write numbers without thousands marks.",
                 sheet.placeOf(row), row.cells[first], row.cells[first + 1]);
}

/// The columns in which some row has a word.
std::set<std::size_t> findTextColumns(const std::vector<Row>& rows)
{
    std::set<std::size_t> columns;
    for (const Row& row : rows) {
        for (std::size_t column = 0; column < row.cells.size(); ++column) {
            if (!row.cells[column].empty() && isWord(row.cells[column]))
                columns.insert(column);
        }
    }
    return columns;
}

/// Without a header, the fields come in order. A name stands before them, or after all three.
SheetLayout layoutByPosition(const Sheet& sheet, const Row& row, const Row& firstRow, bool widthsDiffer)
{
    const auto firstNumber = [](const Row& of) {
        return static_cast<std::size_t>(std::ranges::find_if_not(of.cells, isWord) - of.cells.begin());
    };
    std::size_t first = firstNumber(row);
    if (first > 0 && row.cells[first - 1].empty())
        first = std::min(first, firstNumber(firstRow));
    const bool endsInName =
        first == 0 && row.cells.size() == fieldCount + 1 && !looksNumeric(row.cells.back());
    const std::size_t count = row.cells.size() - first - (endsInName ? 1 : 0);
    // "1,460,16" is two numbers or three. Three are unlikely if other rows have two, or a bag outnumbers the
    // rows.
    const bool maySplit =
        count == fieldCount && mayBeSplitNumber(row, first) &&
        (row.cells[first + 1].starts_with('0') ||
         (sheet.separator == ',' &&
          (widthsDiffer || sheet.number(row.cells[first + 2], row) > sheet.number(row.cells[first], row))));
    if (count > fieldCount || maySplit)
        badInput("{} has {} columns, and it is not clear which is which. Write numbers without thousands "
                 "marks. {}",
                 sheet.placeOf(row), count, headerAdvice);
    return {.columns = {first, first + 1, first + 2},
            .nameColumn = endsInName ? fieldCount : 0,
            .nameCells = endsInName ? 1 : first};
}

/// A line with a word above each number is a header, and its columns must not be taken by position.
void refuseUnknownHeader(const Sheet& sheet, const Row& heading, const Row& data)
{
    const bool isSentence = sheet.separator == ' ' && heading.cells.size() != data.cells.size() &&
                            heading.width == heading.cells.size();
    bool isHeader =
        !isSentence && heading.cells.size() >= data.cells.size() && !heading.cells[0].ends_with(':');
    std::string unknown;
    for (std::size_t column = 0; isHeader && column < data.cells.size(); ++column) {
        const std::string& name = heading.cells[column];
        if (!looksNumeric(data.cells[column]))
            continue;
        isHeader = !name.empty() && isWord(name);
        unknown = findField(name) ? unknown : name;
    }
    if (isHeader)
        badInput(
            "{}: it is not clear which column is which{}.{} {} If the line is a title, start it with '#'.",
            sheet.placeOf(heading),
            unknown.empty() ? "" : fmt::format(", as '{:.60}' is not a known name", unknown),
            didYouMean(unknown, {"rows", "dim"}), headerAdvice);
}

/// Splits the rows into a header, if there is one, and the data. Titles are dropped.
std::pair<std::optional<Row>, std::vector<Row>> findHeader(const Sheet& sheet)
{
    std::vector<Row> rows = sheet.rows;
    std::erase_if(rows, [](const Row& row) { // Rules, such as |---|---|.
        return fmt::to_string(fmt::join(row.cells, "")).find_first_not_of("-=:+") == std::string::npos;
    });
    const auto top = rows.begin() + std::min<std::ptrdiff_t>(std::ssize(rows), 20);
    const auto header = std::find_if(rows.begin(), top, namesRowsAndWidth);
    const auto isTitle = [&](const Row& row) {
        return countNumbers(row.cells) == 0 ||
               (isWord(row.cells[0]) &&
                (row.cells.size() != header->cells.size() || countNumbers(row.cells) < 2));
    };
    if (header != top && std::all_of(rows.begin(), header, isTitle))
        return {sheet.separator == ' ' ? withUnitsJoined(*header) : *header, {header + 1, rows.end()}};

    // "Model 7" is a title, and "l460 16" is data with a typo.
    const auto data = std::ranges::find_if_not(rows, [&](const Row& row) {
        const std::string& first = row.cells[0];
        const bool isName = isWord(first) && (first.size() <= 3 || !looksNumeric(first.substr(1)));
        return countNumbers(row.cells) <= (sheet.separator == ' ' && isName ? 1 : 0);
    });
    if (data == rows.end() && !rows.empty())
        badInput("{} lists no tables: line {}, '{:.60}', does not have two whole numbers. {}", sheet.origin,
                 rows.back().line, fmt::to_string(fmt::join(rows.back().cells, " ")), shapesAdvice);
    if (data != rows.begin())
        refuseUnknownHeader(sheet, data[-1], *data);
    // NumPy writes the header as a comment, and a column of row numbers may be called "#".
    std::optional<Row> commented;
    for (const Row& comment : sheet.comments) {
        const Row row = sheet.separator == ' ' ? withUnitsJoined(comment) : comment;
        if (data == rows.end() || row.line > data->line || row.cells.size() != data->cells.size())
            continue;
        if (namesRowsAndWidth(row))
            commented = row;
        else if (findField(row.cells[0]) == 1U || findField(row.cells.back()) == 0U)
            refuseUnknownHeader(sheet, row, *data);
    }
    return {commented, {data, rows.end()}};
}

/// Refuses lines that are ignored but may change the meaning: a table such as "#clicks", or a unit in a
/// title.
void refuseDoubtfulLines(const Sheet& sheet, const Row& data)
{
    for (const Row& row : sheet.comments) {
        const bool isDisabledRow =
            row.startsWithBlank || (looksNumeric(row.cells[0]) && looksNumeric(data.cells[0]));
        if (!isDisabledRow && countNumbers(std::span(row.cells).subspan(1)) >= 2)
            badInput("{}: '#{:.60}' may be a table's name or a comment. Put the name in quotes, or a space "
                     "after the '#'.",
                     sheet.placeOf(row), row.cells[0]);
    }
    for (const auto* rows : {&sheet.rows, &sheet.comments}) {
        for (const Row& row : *rows) {
            const std::string text =
                row.line < data.line ? lowerCase(fmt::to_string(fmt::join(row.cells, " "))) : "";
            if (!namesRowsAndWidth(row) && (text.find("in million") != std::string::npos ||
                                            text.find("in thousand") != std::string::npos))
                badInput("{} gives a unit. Move it into the header, as in 'rows (millions)'.",
                         sheet.placeOf(row));
        }
    }
}

bool isNamedAsTotal(const Row& row)
{
    const auto name = std::ranges::find_if_not(row.cells, &std::string::empty);
    return std::ranges::count(std::array{"total", "totals", "sum", "all", "grandtotal", "subtotal"},
                              bareName(*name)) > 0;
}

Shape shapeOfRow(const Sheet& sheet, const Row& row, const SheetLayout& layout)
{
    Shape shape;
    for (std::size_t field = 0; field < fieldCount; ++field) {
        const std::string cell = layout.cell(row, field);
        // The window's editor writes "?" for a gap.
        if (field == bagSizeField && (cell.empty() || cell == "?"))
            continue;
        if (cell.empty())
            badInput("{}: the {} is missing. {}", sheet.placeOf(row), fieldTitle(field), shapesAdvice);
        setField(shape, field,
                 field == bagSizeField ? sheet.number(cell, row)
                                       : std::optional<double>(sheet.count(cell, row)),
                 cell, sheet.placeOf(row));
    }
    if (layout.nameColumn < row.cells.size())
        shape.name = tableName(fmt::to_string(
            fmt::join(std::span(row.cells).subspan(layout.nameColumn, layout.nameCells), " ")));
    return shape;
}

} // namespace

Shapes shapesFromSheet(const Sheet& sheet)
{
    const auto found = findHeader(sheet);
    const std::optional<Row>& header = found.first;
    const std::vector<Row>& data = found.second;
    if (data.empty())
        return {};
    refuseDoubtfulLines(sheet, data.front());
    const std::size_t leastWidth = std::ranges::min_element(data, {}, &Row::width)->width;
    const std::set<std::size_t> textColumns = findTextColumns(data);
    const SheetLayout named =
        header ? layoutOfHeader(*header, sheet.placeOf(*header), textColumns) : SheetLayout();
    const auto layoutOf = [&](const Row& row) {
        if (!header)
            return layoutByPosition(sheet, row, data.front(), row.width > leastWidth);
        requireFit(sheet, row, *header, named, leastWidth);
        refuseSplitIntoSpareColumn(sheet, row, named, textColumns, row.width > leastWidth);
        return SheetLayout(named);
    };

    std::int64_t tables = 0;
    std::int64_t sum = 0;
    std::int64_t largest = 0;
    for (const Row& row : data) {
        const std::int64_t rows = isNamedAsTotal(row) ? 0 : shapeOfRow(sheet, row, layoutOf(row)).rows;
        tables += rows > 0 ? 1 : 0;
        sum += rows;
        largest = std::max(largest, rows);
    }
    Shapes shapes;
    for (const Row& row : data) {
        // A row called "total" is a table too, unless it lacks a size or adds up the others.
        if (isNamedAsTotal(row)) {
            const std::string cell = layoutOf(row).cell(row, 0);
            if (!looksNumeric(cell) || !looksNumeric(layoutOf(row).cell(row, 1)) ||
                (tables > 1 && sheet.count(cell, row) == sum))
                continue;
            if (bareName(row.cells[0]) == "subtotal" ||
                (tables > 0 && &row == &data.back() && sheet.count(cell, row) >= largest))
                badInput("{} may be a table or a total. Rename the table, or delete the total.",
                         sheet.placeOf(row));
        }
        shapes.push_back(shapeOfRow(sheet, row, layoutOf(row)));
    }
    return shapes;
}

} // namespace tensorbench::embedding
