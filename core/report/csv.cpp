// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/report/csv.h"

#include "core/base/atomic_output.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/cells.h"

namespace tensorbench {
namespace {

void appendCsvLine(std::string& text, const std::vector<Json>& cells)
{
    for (const Json& cell : cells)
        text.append(&cell == cells.data() ? "" : ",").append(csvField(cell));
    text += '\n';
}

} // namespace

std::string csvField(const Json& cell, char separator)
{
    std::string text = exactCell(cell);
    if (text.find_first_of("=+-@\t\r") == 0 && !parseNumber(text))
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
    // A table's name may come from a file, and must not lead out of the folder.
    const auto write = [&](const Table& table) {
        writeFileAtomically(folder / (replaceAll(table.name, "/", "_") + ".csv"), tableToCsv(table));
    };
    write(summary);
    for (const Table& table : report.tables)
        write(table);
}

} // namespace tensorbench
