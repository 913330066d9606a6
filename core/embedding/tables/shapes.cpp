// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/tables/shapes.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/file_kind.h"
#include "core/base/input_file.h"
#include "core/base/json_text.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/embedding/tables/shape_fields.h"
#include "core/embedding/tables/sheet_shapes.h"

#include <algorithm>
#include <array>

namespace tensorbench::embedding {
namespace {

constexpr std::size_t longestShapesText = 4U << 20;
constexpr std::ptrdiff_t mostShapesLines = 200'000;

/// Reads the name that may stand before or after a list's numbers, and returns the numbers.
Json withoutName(Json list, Shape& shape)
{
    const auto isName = [&](std::size_t index) {
        return list[index].is_string() && !looksNumeric(list[index].get<std::string>());
    };
    if (list.size() >= fieldCount && (isName(0) || (list.size() > fieldCount && isName(fieldCount)))) {
        const std::size_t index = isName(0) ? 0 : fieldCount;
        shape.name = tableName(list[index].get<std::string>());
        list.erase(index);
    }
    return list;
}

Shape shapeFromItem(const Json& item, const std::string& place)
{
    Shape shape;
    const auto set = [&](std::size_t index, const Json& value, const std::string& suffix = "") {
        const std::string text = bareText(value) + suffix;
        const auto whole = parseInteger(text);
        if (index != bagSizeField || !value.is_null())
            setField(shape, index, whole ? static_cast<double>(*whole) : parseNumber(text), text, place);
    };
    if (item.is_array()) {
        const Json numbers = withoutName(item, shape);
        for (std::size_t index = 0; index < numbers.size() && numbers.size() <= fieldCount; ++index)
            set(index, numbers[index]);
    } else if (item.is_object()) {
        std::array<const Json*, fieldCount> given{};
        std::vector<std::string> keys;
        for (const auto& [key, value] : item.items()) {
            if (value.is_string() || value.is_number())
                keys.push_back(key);
            const auto index = fieldNamed(key, place);
            if (!index)
                continue;
            if (const Json* earlier = std::exchange(given.at(*index), &value); earlier && *earlier != value)
                badInput("{}: two keys give the {}. Keep one.", place, fieldTitle(*index));
            set(*index, value, suffixOfUnit(key, place));
        }
        if (const auto title = findNameTitle(keys))
            shape.name = tableName(bareText(item.at(keys[*title])));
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
    const bool isByName = list->is_object() && std::ranges::all_of(*list, &Json::is_structured);
    if (!list->is_array() && !isByName)
        badInput("{} does not hold a list of shapes. {}", origin, shapesAdvice);
    Shapes shapes;
    for (const auto& [key, item] : list->items()) {
        shapes.push_back(shapeFromItem(item, fmt::format("{}: entry {}", origin, shapes.size() + 1)));
        if (isByName)
            shapes.back().name = tableName(key);
    }
    return shapes;
}

/// Without blanks and comments, and in lower case.
std::vector<std::string> significantLines(std::string_view text)
{
    std::vector<std::string> lines;
    for (const std::string& line : split(text, "\n")) {
        std::string start = lowerCase(trimmed(replaceAll(line.substr(0, line.find('#')), "\u00A0", " ")));
        if (!start.empty() && !start.starts_with("//"))
            lines.push_back(std::move(start));
    }
    return lines;
}

/// True for JSON or YAML: the text starts with a list, or has one under "shapes:" or "tables:".
bool isDocument(const std::vector<std::string>& lines)
{
    const auto opensList = [](const std::string& line) {
        const bool isBracketedTitle = line[0] == '[' && line[1] >= 'a' && line[1] <= 'z';
        return !isBracketedTitle &&
               std::ranges::any_of(std::array{"[", "{", "/*", "- ", "---", "```"},
                                   [&](const char* opening) { return line.starts_with(opening); });
    };
    for (auto line = lines.begin(); line != lines.end() && line->find(':') != std::string::npos; ++line) {
        if (line->starts_with("shapes:") || line->starts_with("tables:")) {
            const std::string rest(trimmed(line->substr(line->find(':') + 1)));
            return rest.empty() ? line + 1 != lines.end() && (opensList(line[1]) || line[1] == "-")
                                : opensList(rest);
        }
    }
    return !lines.empty() && opensList(lines.front());
}

} // namespace

Shapes parseShapes(std::string_view text, const std::string& origin)
{
    if (text.size() > longestShapesText || std::ranges::count(text, '\n') > mostShapesLines)
        badInput("{} passes the limit of 4 MiB or {} lines for a list of shapes. {}", origin, mostShapesLines,
                 shapesAdvice);
    // A list may hold Python's tuples.
    Shapes shapes = isDocument(significantLines(text))
                        ? shapesFromDocument(
                              parseDocument(replaceAll(replaceAll(text, "(", "["), ")", "]"), origin), origin)
                        : shapesFromSheet(Sheet(text, origin));
    if (shapes.empty())
        badInput("{} lists no tables. {}", origin, shapesAdvice);
    if (shapes.size() > mostTables)
        badInput("{} lists {} tables, and the limit is {}. Split it.", origin, shapes.size(), mostTables);
    return shapes;
}

Shapes readShapesFile(const std::filesystem::path& path)
{
    // Read enough that a file past the limit is still past it once it is decoded.
    const std::string bytes = InputFile(path).read(4 * longestShapesText + 8);
    const std::string origin = path.string();
    if (sniffFormat(bytes) == FileFormat::Zip)
        badInput("{} is a workbook or another zip file. Save the sheet as CSV, or paste its cells into the "
                 "window.",
                 origin);
    if (const auto description = describeWrongFile(bytes); description && !bytes.empty())
        badInput("{} {}", origin, *description);
    if (sniffFormat(bytes) != FileFormat::Text)
        badInput("{} is a binary file, or UTF-16 without a byte order mark. Save it as UTF-8 text.", origin);
    return parseShapes(decodeText(bytes, origin), origin);
}

} // namespace tensorbench::embedding
