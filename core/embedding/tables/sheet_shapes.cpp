// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/tables/sheet_shapes.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/embedding/tables/shape_fields.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <span>

namespace tensorbench::embedding {
namespace {

bool isWord(const std::string& cell)
{
    return cell.find_first_of("0123456789+-.") != 0;
}

/// For each field, the column that holds it.
using FieldColumns = std::array<std::optional<std::size_t>, fieldCount>;

std::optional<FieldColumns> columnsFromHeader(const Sheet::Row& header, const std::string& place)
{
    FieldColumns columns;
    for (std::size_t column = 0; column < header.cells.size(); ++column) {
        const auto index = fieldNamed(header.cells[column], place);
        if (index && columns.at(*index))
            badInput("{}: two columns give the {}. Keep one.", place, fieldTitle(*index));
        if (index)
            columns.at(*index) = column;
    }
    // Of two columns, one name settles both.
    if (header.cells.size() == 2 && !columns[2] && columns[0].has_value() != columns[1].has_value()) {
        const std::size_t known = columns[0] ? 0 : 1;
        columns.at(1 - known) = 1 - *columns.at(known);
    }
    return columns[0] && columns[1] ? std::optional(columns) : std::nullopt;
}

/// Without a header that names them, the fields come in order, after any names of tables.
FieldColumns columnsByPosition(const Sheet::Row& row, bool followsUnknownHeader, const std::string& place)
{
    const auto first =
        static_cast<std::size_t>(std::ranges::find_if_not(row.cells, isWord) - row.cells.begin());
    const std::size_t count = row.cells.size() - first;
    if (count > fieldCount || (count == fieldCount && followsUnknownHeader))
        badInput("{} has {} columns, and it is not clear which is which. Put a header above them that names "
                 "'rows', 'dim' and, if there is one, 'bag_size'.",
                 place, count);
    return {first, first + 1, first + 2};
}

Shape shapeFromRow(const Sheet& sheet, const Sheet::Row& row, const FieldColumns& columns,
                   const std::string& place)
{
    Shape shape;
    for (std::size_t index = 0; index < fieldCount; ++index) {
        const std::size_t column = columns.at(index).value_or(row.cells.size());
        if (column >= row.cells.size() || row.cells[column].empty()) {
            if (index < 2)
                badInput("{}: the {} is missing. {}", place, fieldTitle(index), shapesAdvice);
            continue;
        }
        const std::string& cell = row.cells[column];
        if (sheet.isAmbiguous(cell))
            badInput("{}: '{}' may have a thousands mark or a decimal mark. Write it with digits alone.",
                     place, cell);
        setField(shape, index, sheet.count(cell), cell, place);
    }
    return shape;
}

/// A title or a header, as opposed to a row of data with a slip in it.
bool isHeading(const Sheet& sheet, const Sheet::Row& row)
{
    const auto numbers = std::ranges::count_if(row.cells, looksNumeric);
    const std::string& first = row.cells[0];
    const bool isMistypedNumber = first.size() > 3 && looksNumeric(first.substr(1));
    return numbers == 0 || (sheet.isSpaceSeparated() && isWord(first) && !isMistypedNumber && numbers == 1);
}

bool namesRowsAndWidth(const Sheet::Row& row)
{
    const auto names = [&](std::size_t index) {
        return std::ranges::any_of(row.cells,
                                   [&](const std::string& cell) { return findField(cell) == index; });
    };
    return names(0) && names(1);
}

/// How many rows stand above the data. A header makes a title of whatever above it cannot be one of its rows.
std::size_t countHeadings(const Sheet& sheet)
{
    constexpr std::size_t mostTitles = 20;
    const std::span rows(sheet.rows());
    const auto top = rows.first(std::min(rows.size(), mostTitles));
    auto header = std::ranges::find_if(top, namesRowsAndWidth);
    const auto isTitle = [&](const Sheet::Row& row) {
        return isWord(row.cells[0]) && (row.cells.size() != header->cells.size() ||
                                        std::ranges::count_if(row.cells, looksNumeric) < 2);
    };
    const bool hasTitles = header != top.end() && std::all_of(top.begin(), header, isTitle);
    const auto rest = rows.subspan(hasTitles ? header - top.begin() : 0);
    return std::ranges::find_if_not(rest, [&](const Sheet::Row& row) { return isHeading(sheet, row); }) -
           rest.begin() + (rows.size() - rest.size());
}

/// A header that is not understood leaves the columns in their usual order, which a slip may contradict.
void refuseSlipOutOfOrder(const Sheet::Row& header, const std::string& place)
{
    const auto columnOf = [&](const std::vector<std::string>& names) {
        return std::ranges::find_if(header.cells, [&](const std::string& cell) {
            return cell.size() > 2 && misspeltFrom(cell, names);
        });
    };
    const auto rows = columnOf({"rows", "num_embeddings"});
    const auto width = columnOf({"dim", "width", "embedding_dim"});
    if (rows != header.cells.end() && width < rows)
        badInput("{}: '{}' is not a known name. Did you mean 'rows'?", place, *rows);
}

} // namespace

Shapes shapesFromSheet(const Sheet& sheet, const std::string& origin)
{
    const auto placeOf = [&](const Sheet::Row& row) { return fmt::format("{}, line {}", origin, row.line); };
    const auto headings = std::span(sheet.rows()).first(countHeadings(sheet));
    const auto data = std::span(sheet.rows()).subspan(headings.size());
    if (data.empty() && !headings.empty())
        badInput("{} lists no tables: line {}, '{:.60}', does not have two whole numbers. {}", origin,
                 headings.back().line, fmt::to_string(fmt::join(headings.back().cells, " ")), shapesAdvice);

    std::optional<FieldColumns> namedColumns;
    // NumPy writes the header as a comment, and a column of numbers may be called "#".
    if (const Sheet::Row& comment = sheet.lastCommentAboveRows();
        !data.empty() && comment.cells.size() == data.front().cells.size() && namesRowsAndWidth(comment))
        namedColumns = columnsFromHeader(comment, placeOf(comment));
    for (const Sheet::Row& row : headings) {
        if (const auto columns = columnsFromHeader(row, placeOf(row)))
            namedColumns = columns;
    }
    if (!namedColumns && !headings.empty())
        refuseSlipOutOfOrder(headings.back(), placeOf(headings.back()));

    const bool hasUnknownHeader =
        !sheet.isSpaceSeparated() && !headings.empty() && headings.back().cells.size() >= fieldCount;
    Shapes shapes;
    for (const Sheet::Row& row : data) {
        const std::string name = bareName(row.cells[0]);
        if (name == "total" || (&row == &data.back() && (name == "totals" || name == "sum")))
            continue;
        const std::string place = placeOf(row);
        const FieldColumns columns =
            namedColumns ? *namedColumns : columnsByPosition(row, hasUnknownHeader, place);
        shapes.push_back(shapeFromRow(sheet, row, columns, place));
    }
    return shapes;
}

} // namespace tensorbench::embedding
