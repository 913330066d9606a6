// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/report/csv.h"

#include "core/base/atomic_output.h"
#include "core/base/input_file.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/cells.h"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <map>
#include <set>

namespace tensorbench {
namespace {

namespace fs = std::filesystem;

void appendCsvLine(std::string& text, const std::vector<Json>& cells)
{
    for (const Json& cell : cells)
        text.append(&cell == cells.data() ? "" : ",").append(csvField(cell));
    text += '\n';
}

std::string firstLineOf(const fs::path& file)
{
    std::error_code missing;
    return fs::is_regular_file(file, missing) ? split(InputFile(file).read(1 << 16), "\r\n").front() : "";
}

/// The export that a folder already holds.
class EarlierExport {
public:
    explicit EarlierExport(const fs::path& folder)
    {
        if (firstLineOf(folder / runCsvName) + '\n' != runCsvHeader) {
            m_isUnlisted = firstLineOf(folder / summaryCsvName) + '\n' == summaryCsvHeader;
            return;
        }
        for (const std::string& line : split(readTextFile(folder / runCsvName), "\n")) {
            if (const std::size_t comma = line.rfind(','); line.starts_with("file,"))
                m_sizes[line.substr(0, comma)] = line.substr(comma + 1);
        }
    }

    bool mayHold(const fs::path& file) const { return m_isUnlisted || m_sizes.contains(keyOf(file)); }
    bool holdsUnchanged(const fs::path& file) const
    {
        std::error_code missing;
        const auto listed = m_sizes.find(keyOf(file));
        return listed != m_sizes.end() && listed->second == std::to_string(fs::file_size(file, missing));
    }

private:
    static std::string keyOf(const fs::path& file) { return "file," + csvField(file.filename().string()); }

    bool m_isUnlisted = false; ///< Release 0.1.0 did not list its files.
    std::map<std::string, std::string> m_sizes;
};

/// A table's name may come from a file, and must neither lead out of the folder nor lose the extension.
std::string fileStemOf(const Table& table)
{
    std::string name = shortened(table.name, 200);
    std::ranges::replace_if(name, [](unsigned char byte) { return byte == '/' || byte < ' '; }, '_');
    return name;
}

Table describeRun(const Report& report)
{
    Table run{.columns = {{"section"}, {"key"}, {"value"}}};
    run.rows = {{"run", "tool", report.tool},
                {"run", "status", statusName(report.status)},
                {"run", "started", report.started}};
    for (const auto& [key, value] : report.parameters.items())
        run.rows.push_back({"parameter", key, value});
    return run;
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

std::vector<std::string> writeCsvFolder(const Report& report, const fs::path& folder,
                                        const std::vector<fs::path>& spared, bool force)
{
    const EarlierExport earlier(folder);
    std::error_code missing;
    const auto isSpared = [&](const fs::path& file) {
        return std::ranges::any_of(
            spared, [&](const fs::path& other) { return fs::equivalent(file, other, missing); });
    };
    const auto mayReplace = [&](const fs::path& file, const std::string& text) {
        const bool isTable =
            earlier.holdsUnchanged(file) || (earlier.mayHold(file) && text.starts_with(firstLineOf(file)));
        return !fs::is_regular_file(file, missing) ||
               (!isSpared(file) && (force || isTable || fs::is_empty(file)));
    };
    std::vector<std::string> warnings;
    Table run = describeRun(report);
    std::set<fs::path> written{folder / runCsvName};
    std::list<AtomicFile> staged;
    const auto stage = [&](const fs::path& file, const std::string& text) {
        staged.emplace_back(file).write(text);
        staged.back().stage();
        written.insert(file);
        run.rows.push_back({"file", file.filename().string(), text.size()});
    };

    Table summary{.columns = {{"key"}, {"value"}}};
    for (const auto& [key, value] : report.summary.items())
        summary.rows.push_back({key, value});
    stage(folder / summaryCsvName, tableToCsv(summary));
    for (const Table& table : report.tables) {
        const std::string text = tableToCsv(table);
        std::string stem = fileStemOf(table);
        while (written.contains(folder / (stem + ".csv")) || !mayReplace(folder / (stem + ".csv"), text))
            stem += "-table";
        if (stem != fileStemOf(table))
            warnings.push_back(fmt::format("{}.csv is taken by another file, so that table is in {}.csv.",
                                           (folder / fileStemOf(table)).string(), stem));
        stage(folder / (stem + ".csv"), text);
    }
    stage(folder / runCsvName, tableToCsv(run));

    // Nothing is replaced or removed until every file is whole.
    for (AtomicFile& file : staged)
        file.commit();
    for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(folder), {})) {
        if (file.extension() != ".csv" || written.contains(file) || !earlier.mayHold(file) || isSpared(file))
            continue;
        if (earlier.holdsUnchanged(file) &&
            (fs::status(file).permissions() & fs::perms::owner_write) != fs::perms::none)
            fs::remove(file);
        else
            warnings.push_back(fmt::format("{} is not from this run, and was left there.", file.string()));
    }
    return warnings;
}

} // namespace tensorbench
