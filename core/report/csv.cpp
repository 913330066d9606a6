// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/report/csv.h"

#include "core/base/atomic_output.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/cells.h"

#include <algorithm>

namespace tensorbench {
namespace {

void appendCsvLine(std::string& text, const std::vector<Json>& cells)
{
    for (const Json& cell : cells)
        text.append(&cell == cells.data() ? "" : ",").append(csvField(cell));
    text += '\n';
}

bool isNamedInParameters(const Report& report, const std::filesystem::path& file)
{
    std::error_code missing;
    return std::filesystem::exists(file, missing) &&
           std::ranges::any_of(report.parameters, [&](const Json& value) {
               return value.is_string() &&
                      std::filesystem::equivalent(value.get<std::string>(), file, missing);
           });
}

std::filesystem::path csvFileOf(const Report& report, const std::filesystem::path& folder, std::string name)
{
    // A table's name may come from a file, and must neither lead out of the folder nor lose the extension.
    name = shortened(name, 200);
    std::ranges::replace_if(name, [](unsigned char byte) { return byte == '/' || byte < ' '; }, '_');
    // The table of shapes has the name that a file of shapes often has.
    while (isNamedInParameters(report, folder / (name + ".csv")))
        name += "-table";
    return folder / (name + ".csv");
}

} // namespace

std::string csvField(const Json& cell, char separator)
{
    std::string text = exactCell(cell);
    // Some spreadsheets trim a cell before they look at it.
    const bool isFormula = trimmed(text).find_first_of("=+-@") == 0 || text.find_first_of("\t\r") == 0;
    if (isFormula && !parseNumber(text))
        text.insert(text.begin(), '\'');
    if (text.find_first_of(std::string{separator, '"', '\n', '\r'}) == std::string::npos)
        return text;
    return '"' + replaceAll(text, "\"", "\"\"") + '"';
}

std::string tableToCsv(const Table& table)
{
    std::vector<Json> names;
    names.reserve(table.columns.size());
    for (const Column& column : table.columns)
        names.emplace_back(column.name);
    std::string text;
    appendCsvLine(text, names);
    for (const auto& row : table.rows)
        appendCsvLine(text, row);
    return text;
}

void writeCsvFolder(const Report& report, const std::filesystem::path& folder)
{
    Table summary{.name = "summary", .columns = {{"key"}, {"value"}}};
    for (const auto& [key, value] : report.summary.items())
        summary.rows.push_back({key, value});
    const auto write = [&](const Table& table) {
        writeFileAtomically(csvFileOf(report, folder, table.name), tableToCsv(table));
    };
    write(summary);
    for (const Table& table : report.tables)
        write(table);
}

} // namespace tensorbench
