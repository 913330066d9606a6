// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/shapes.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/input_file.h"
#include "core/base/json_text.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/base/wrong_file.h"
#include "core/embedding/sheet.h"

#include <algorithm>
#include <array>

namespace tensorbench::embedding {
namespace {

constexpr std::size_t longestShapesText = 4U << 20;
constexpr std::ptrdiff_t mostShapesLines = 200'000;
constexpr const char* shapesAdvice =
    "Give each table's rows and width, as [[1460, 16], [583, 32]] or one table a line.";

struct Field {
    const char* title;
    std::int64_t maximum;
    std::vector<std::string> names;
};

constexpr std::size_t fieldCount = 3;

const std::array<Field, fieldCount>& fields()
{
    static const std::array<Field, fieldCount> all{{
        {"number of rows",
         mostRows,
         {"rows", "num_rows", "n_rows", "row_count", "number_of_rows", "num_embeddings", "e", "hash_size",
          "cardinality", "vocab_size"}},
        {"width",
         widestRow,
         {"dim", "dims", "width", "dimension", "dimensions", "embedding_dim", "embedding_dims", "emb_dim",
          "embedding_dimension", "embedding_size", "d", "columns", "cols"}},
        {"bag size", largestBag, {"bag_size", "bag", "l", "pooling_factor", "multi_hot_size"}},
    }};
    return all;
}

/// "Embedding-Dim (D)" and "embeddingDim" both become "embeddingdim".
std::string bareName(std::string_view name)
{
    std::string bare = lowerCase(name.substr(0, name.find_first_of("([")));
    std::erase_if(
        bare, [](char character) { return std::string_view(" _-.#").find(character) != std::string::npos; });
    return bare;
}

/// The field of that name. Other names are ignored, unless they look like a slip of the finger.
std::optional<std::size_t> fieldNamed(const std::string& name, const std::string& place)
{
    const std::string bare = bareName(name);
    for (std::size_t index = 0; index < fieldCount; ++index) {
        if (std::ranges::any_of(fields()[index].names,
                                [&](const auto& known) { return bareName(known) == bare; }))
            return index;
    }
    const std::string suggestion = didYouMean(lowerCase(name), {"bag_size", "pooling_factor"});
    if (!suggestion.empty())
        badInput("{}: '{}' is not a known name.{}", place, name, suggestion);
    return std::nullopt;
}

void setField(Shape& shape, std::size_t index, std::optional<std::int64_t> value, const std::string& text,
              const std::string& place)
{
    const Field& field = fields().at(index);
    if (!value || *value < 1 || *value > field.maximum)
        badInput("{}: the {} is '{:.40}'. It must be a whole number from 1 to {}.", place, field.title, text,
                 field.maximum);
    if (index == 0)
        shape.rows = *value;
    else if (index == 1)
        shape.dim = static_cast<int>(*value);
    else
        shape.bagSize = static_cast<int>(*value);
}

Shape shapeFromItem(const Json& item, const std::string& place)
{
    Shape shape;
    const auto set = [&](std::size_t index, const Json& value) {
        const std::string text = bareText(value);
        if (index < 2 || !value.is_null())
            setField(shape, index, parseInteger(text), text, place);
    };
    if (item.is_array() && item.size() <= fieldCount) {
        for (std::size_t index = 0; index < item.size(); ++index)
            set(index, item[index]);
    } else if (item.is_object()) {
        for (const auto& [key, value] : item.items()) {
            if (const auto index = fieldNamed(key, place))
                set(*index, value);
        }
    }
    if (shape.rows == 0 || shape.dim == 0)
        badInput("{} is {:.60}, not [rows, dim], [rows, dim, bag_size] or an object with those keys.", place,
                 jsonText(item));
    return shape;
}

Shapes shapesFromDocument(const Json& document, const std::string& origin)
{
    const Json* list = &document;
    if (document.is_object()) {
        for (const auto& [key, value] : document.items()) {
            if (lowerCase(key) == "shapes" || lowerCase(key) == "tables")
                list = &value;
        }
    }
    if (!list->is_array())
        badInput("{} does not hold a list of shapes. {}", origin, shapesAdvice);
    Shapes shapes;
    for (const Json& item : *list)
        shapes.push_back(shapeFromItem(item, fmt::format("{}: entry {}", origin, shapes.size() + 1)));
    return shapes;
}

/// For each field, the column that holds it.
using FieldColumns = std::array<std::optional<std::size_t>, fieldCount>;

std::optional<FieldColumns> columnsFromHeader(const Sheet::Row& header, const std::string& place)
{
    FieldColumns columns;
    for (std::size_t column = 0; column < header.cells.size(); ++column) {
        const auto index = fieldNamed(header.cells[column], place);
        if (index && columns.at(*index))
            badInput("{}: two columns give the {}. Keep one.", place, fields().at(*index).title);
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
    const auto isName = [](const std::string& cell) { return cell.find_first_of("0123456789+-.") != 0; };
    const auto first =
        static_cast<std::size_t>(std::ranges::find_if_not(row.cells, isName) - row.cells.begin());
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
                badInput("{}: the {} is missing. {}", place, fields().at(index).title, shapesAdvice);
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
    const bool startsWithWord = row.cells[0].find_first_of("0123456789+-.") != 0;
    return numbers == 0 || (sheet.isSpaceSeparated() && startsWithWord && numbers == 1);
}

Shapes shapesFromSheet(const Sheet& sheet, const std::string& origin)
{
    Shapes shapes;
    std::optional<FieldColumns> namedColumns;
    std::size_t headingWidth = 0;
    for (const Sheet::Row& row : sheet.rows()) {
        const std::string place = fmt::format("{}, line {}", origin, row.line);
        if (shapes.empty() && isHeading(sheet, row)) {
            headingWidth = row.cells.size();
            if (const auto columns = columnsFromHeader(row, place))
                namedColumns = columns;
        } else if (bareName(row.cells[0]) != "total") {
            const bool unknownHeader = !sheet.isSpaceSeparated() && headingWidth >= fieldCount;
            const FieldColumns columns =
                namedColumns ? *namedColumns : columnsByPosition(row, unknownHeader, place);
            shapes.push_back(shapeFromRow(sheet, row, columns, place));
        }
    }
    return shapes;
}

/// Judges by a bracket or a YAML list on the first line that is no comment, or by a list's key after
/// other keys.
bool isDocument(std::string_view text)
{
    bool isFirst = true;
    for (const std::string& line : split(text, "\n")) {
        const std::string start =
            lowerCase(trimmed(replaceAll(line.substr(0, line.find('#')), "\u00A0", " ")));
        if (start.empty() || start.starts_with("//"))
            continue;
        const auto startsWith = [&](const char* opening) { return start.starts_with(opening); };
        if (start == "shapes:" || start == "tables:" || startsWith("shapes: [") || startsWith("tables: ["))
            return true;
        if (std::exchange(isFirst, false) &&
            std::ranges::any_of(std::array{"[", "{", "/*", "- ", "---"}, startsWith))
            return true;
        if (start.find(':') == std::string::npos)
            return false;
    }
    return false;
}

} // namespace

Shapes parseShapes(std::string_view text, const std::string& origin)
{
    if (text.size() > longestShapesText || std::ranges::count(text, '\n') > mostShapesLines)
        badInput("{} passes the limit of 4 MiB or {} lines for a list of shapes. {}", origin, mostShapesLines,
                 shapesAdvice);
    text = withoutFence(text);
    // Python prints a list of shapes with tuples in it.
    Shapes shapes = isDocument(text)
                        ? shapesFromDocument(
                              parseDocument(replaceAll(replaceAll(text, "(", "["), ")", "]"), origin), origin)
                        : shapesFromSheet(Sheet(text), origin);
    if (shapes.empty())
        badInput("{} lists no tables. {}", origin, shapesAdvice);
    if (shapes.size() > mostTables)
        badInput("{} lists {} tables, and the limit is {}. Split it.", origin, shapes.size(), mostTables);
    return shapes;
}

Shapes readShapesFile(const std::filesystem::path& path)
{
    // Enough that a file which is too long stays so, even in UTF-16.
    const std::string bytes = InputFile(path).read(4 * longestShapesText + 8);
    const std::string origin = path.string();
    if (bytes.starts_with("PK\3\4"))
        badInput("{} is a workbook or another zip file. Save the sheet as CSV, or paste its cells into the "
                 "window.",
                 origin);
    if (const auto description = describeWrongFile(bytes); description && !bytes.empty())
        badInput("{} {}", origin, *description);
    return parseShapes(decodeText(bytes), origin);
}

} // namespace tensorbench::embedding
