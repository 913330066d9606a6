// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/tables/sheet.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <algorithm>

namespace tensorbench::embedding {
namespace {

bool isDigit(char character)
{
    return character >= '0' && character <= '9';
}

/// Cuts off " # note" and " // note". Quoted text and a name such as "table #1" stay whole.
std::string_view withoutRemark(std::string_view line)
{
    bool isQuoted = false;
    for (std::size_t at = 0; at < line.size(); ++at) {
        const std::string_view rest = line.substr(at);
        isQuoted ^= rest[0] == '"';
        const bool followsNumber = at > 0 && isDigit(line[at - 1]);
        if (!isQuoted && (rest.starts_with(" # ") || rest.starts_with(" //") || rest.starts_with("  #") ||
                          (followsNumber && rest.starts_with(" #"))))
            return line.substr(0, at);
    }
    return line;
}

struct SplitLines {
    std::vector<Sheet::Row> rows;
    std::vector<Sheet::Row> comments;
    Sheet::Row open; ///< Its line is 0 unless a quote is still open.
};

/// Adds a line's cells to a row. `isQuoted` says that the row's last cell continues from the line before,
/// and the result says the same for the next line. A quote that is not at a cell's edge is kept as text.
bool addCells(std::vector<std::string>& cells, std::string_view line, char separator, bool isQuoted)
{
    if (isQuoted)
        cells.back() += '\n';
    else
        cells.emplace_back();
    const auto nextMark = [&](std::size_t at) {
        while (at < line.size() && line[at] != separator && (line[at] == ' ' || line[at] == '\t'))
            ++at;
        return at;
    };
    std::size_t cellStart = nextMark(0);
    for (std::size_t at = 0; at < line.size(); ++at) {
        if (!isQuoted && line[at] == separator) {
            cells.emplace_back();
            cellStart = nextMark(at + 1);
        } else if (!isQuoted && line[at] == '"' && at == cellStart) {
            isQuoted = true;
        } else if (!isQuoted || line[at] != '"') {
            cells.back() += line[at];
        } else if (const std::size_t next = nextMark(at + 1);
                   next == line.size() || line[next] == separator) {
            isQuoted = false;
        } else {
            cells.back() += '"';
            at += line[at + 1] == '"' ? 1 : 0;
        }
    }
    return isQuoted;
}

SplitLines splitLines(const std::vector<std::string>& lines, char separator)
{
    SplitLines result;
    Sheet::Row& row = result.open;
    std::ptrdiff_t quotes = 0;
    for (std::size_t index = 0; index < lines.size(); ++index) {
        const std::string line =
            separator == ' ' ? replaceAll(trimmed(lines[index]), "\t", " ") : lines[index];
        const bool isComment = row.line == 0 && trimmed(line).starts_with('#');
        if (row.line == 0 && trimmed(line).starts_with("//"))
            continue;
        const std::string_view text = isComment       ? trimmed(line).substr(1)
                                      : row.line == 0 ? withoutRemark(line)
                                                      : line;
        quotes = (row.line == 0 ? 0 : quotes) + std::ranges::count(text, '"');
        row.line = row.line == 0 ? index + 1 : row.line;
        row.startsWithBlank = text.find_first_of(" \t#") == 0;
        if (addCells(row.cells, text, separator, !row.cells.empty()) && quotes % 2 == 1 && !isComment)
            continue;
        row.width = row.cells.size();
        for (std::string& cell : row.cells)
            cell = std::string(trimmed(cell));
        if (separator == ' ')
            std::erase(row.cells, "");
        while (!row.cells.empty() && row.cells.back().empty())
            row.cells.pop_back();
        if (Sheet::Row done = std::exchange(row, {}); !done.cells.empty())
            (isComment ? result.comments : result.rows).push_back(std::move(done));
    }
    return result;
}

} // namespace

bool looksNumeric(const std::string& cell)
{
    if (std::ranges::none_of(cell, isDigit))
        return false;
    return cell.find_first_not_of("0123456789.,'_ ") == std::string::npos ||
           parseNumber(replaceAll(cell, ",", ".")) || parseInteger(replaceAll(cell, ",", "."));
}

std::size_t thousandsGroups(std::string_view text, char mark)
{
    const std::vector<std::string> groups = split(text, std::string(1, mark));
    const auto isGroup = [](const std::string& group) {
        return group.size() == 3 && std::ranges::all_of(group, isDigit);
    };
    const std::string& first = groups.front();
    const bool startsWell =
        !first.empty() && first.size() <= 3 && first[0] != '0' && std::ranges::all_of(first, isDigit);
    return startsWell && std::all_of(groups.begin() + 1, groups.end(), isGroup) ? groups.size() - 1 : 0;
}

Sheet::Sheet(std::string_view text, std::string name) : origin(std::move(name))
{
    // Spreadsheets group digits with these in some locales. Joined files have a BOM in the middle.
    std::string plain = replaceAll(replaceAll(text, "\u00A0", " "), "\uFEFF", "");
    for (const std::string_view mark : {"\u2019", "\u202F", "\u2009"})
        plain = replaceAll(plain, mark, "'");
    const std::vector<std::string> lines = split(plain, "\n");

    // Take the separator that gives the most rows two numbers. A comma can be part of a number, so it is
    // last.
    const auto isNumber = [](const std::string& cell) { return looksNumeric(cell) && !cell.ends_with(','); };
    const auto hasTwoNumbers = [&](const Row& row) {
        return std::ranges::count_if(row.cells, isNumber) >= 2;
    };
    std::ptrdiff_t bestScore = 0;
    for (const char candidate : {'\t', ';', '|', ' ', ','}) {
        if (const auto score = std::ranges::count_if(splitLines(lines, candidate).rows, hasTwoNumbers);
            score > bestScore) {
            separator = candidate;
            bestScore = score;
        }
    }
    SplitLines best = splitLines(lines, separator);
    if (best.open.line != 0)
        badInput("{}: a quote is never closed. Close it, or delete it.", placeOf(best.open));
    rows = std::move(best.rows);
    comments = std::move(best.comments);

    // A mark groups thousands if it is the separator, stands twice in a number, or stands in a row's first
    // number, which is a count: "1,234" is not whole otherwise.
    for (const char mark : {',', '.'}) {
        const auto settles = [&](const Row& row) {
            const auto first = std::ranges::find_if(row.cells, looksNumeric);
            return (first != row.cells.end() && thousandsGroups(*first, mark) == 1 &&
                    !first->ends_with("000")) ||
                   std::ranges::any_of(row.cells,
                                       [&](const auto& cell) { return thousandsGroups(cell, mark) > 1; });
        };
        if (mark == separator || std::ranges::any_of(rows, settles))
            thousandsMarks += mark;
        // A mark is decimal if it stands where no thousands mark can, as in "0.300" and "37,6".
        const auto hasFraction = [&](const std::string& cell) {
            return std::ranges::count(cell, mark) == 1 && !cell.ends_with(mark) &&
                   thousandsGroups(cell, mark) == 0 &&
                   cell.find_first_not_of(std::string("0123456789") + mark) == std::string::npos;
        };
        const auto showsFraction = [&](const Row& row) {
            return std::ranges::any_of(row.cells, hasFraction);
        };
        if ((mark == '.' && separator == ',') || std::ranges::any_of(rows, showsFraction))
            decimalMarks += mark;
    }
}

std::string Sheet::placeOf(const Row& row) const
{
    return fmt::format("{}, line {}", origin, row.line);
}

std::optional<std::int64_t> Sheet::count(const std::string& cell, const Row& row) const
{
    const std::size_t end = cell.find_last_of("0123456789") + 1;
    const std::string digits = cell.substr(0, end);
    const std::string suffix = cell.substr(end);
    for (const char mark : std::string_view(" ',.")) {
        const std::size_t groups = thousandsGroups(digits, mark);
        // Before a suffix a fraction is as likely: "1.460M". A point is the decimal mark if commas separate.
        const bool isKnown = thousandsMarks.find(mark) != std::string::npos &&
                             (suffix.empty() || mark == separator || (mark != ',' && mark != '.'));
        if (groups > 1 || (groups == 1 && isKnown))
            return parseInteger(replaceAll(cell, std::string(1, mark), ""));
        if (groups == 1 && (suffix.empty() || separator != ','))
            badInput("{}: '{}' may have a thousands mark or a decimal mark. Write it with digits alone.",
                     placeOf(row), cell);
    }
    // In "1,460.00" and "1.460,00", the later mark is the decimal one.
    const std::size_t last = cell.find_last_of(",.");
    if (last == std::string::npos)
        return parseInteger(cell);
    std::string whole = cell.substr(0, last);
    for (const char mark : {cell[last] == ',' ? '.' : ',', ' ', '\''}) {
        if (thousandsGroups(whole, mark) > 0)
            std::erase(whole, mark);
    }
    return parseInteger(whole + '.' + cell.substr(last + 1));
}

std::optional<double> Sheet::number(const std::string& cell, const Row& row) const
{
    const std::size_t place = cell.find_first_of(",.");
    if (place != std::string::npos && place == cell.find_last_of(",.")) {
        const char mark = cell[place];
        const bool isDecimal =
            decimalMarks.find(mark) != std::string::npos && thousandsMarks.find(mark) == std::string::npos;
        if (const auto value = parseNumber(replaceAll(cell, ",", "."));
            value && (isDecimal || thousandsGroups(cell, mark) == 0))
            return value;
    }
    const auto whole = count(cell, row);
    return whole ? static_cast<double>(*whole) : parseNumber(cell);
}

} // namespace tensorbench::embedding
