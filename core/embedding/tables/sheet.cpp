// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/tables/sheet.h"

#include "core/base/text.h"
#include "core/base/units.h"

#include <algorithm>
#include <utility>

namespace tensorbench::embedding {
namespace {

bool isDigit(char character)
{
    return character >= '0' && character <= '9';
}

/// Follows the quotes of a line. One in the middle of a word, as in 12", opens nothing.
class Quoting {
public:
    /// True if the character is a quote that opens or closes.
    bool take(char character)
    {
        const bool toggles = character == '"' && (m_open || m_mayOpen);
        m_open ^= toggles;
        m_mayOpen = toggles || std::string_view(",;|\t ").find(character) != std::string_view::npos;
        return toggles;
    }
    bool isOpen() const { return m_open; }

private:
    bool m_open = false;
    bool m_mayOpen = true;
};

/// Blanks comment lines, and joins the lines of a quoted cell. Every line keeps its number.
std::vector<std::string> logicalLines(std::string_view text)
{
    std::vector<std::string> lines = split(text, "\n");
    Quoting quoting;
    std::size_t first = 0;
    for (std::size_t index = 0; index < lines.size(); ++index) {
        const std::string line = std::exchange(lines[index], "");
        if (quoting.isOpen()) {
            lines[first] += ' ';
        } else {
            if (trimmed(line).starts_with('#') || trimmed(line).starts_with("//"))
                continue;
            first = index;
            quoting = {};
        }
        for (std::size_t at = 0; at < line.size(); ++at) {
            // "Table #1" is a name, not a comment.
            const bool startsComment =
                (line[at] == '#' && !isDigit(line[at + 1])) || line.compare(at, 2, "//") == 0;
            if (!quoting.isOpen() && startsComment && lines[first].ends_with(' '))
                break;
            quoting.take(line[at]);
            lines[first] += line[at];
        }
    }
    return lines;
}

std::vector<std::string> splitCells(std::string_view line, char separator)
{
    std::vector<std::string> cells(1);
    Quoting quoting;
    for (const char character : line) {
        if (quoting.take(character))
            continue;
        if (!quoting.isOpen() && (character == separator || (separator == ' ' && character == '\t')))
            cells.emplace_back();
        else
            cells.back() += character;
    }
    for (std::string& cell : cells)
        cell = std::string(trimmed(cell));
    if (separator == ' ')
        std::erase(cells, "");
    return cells;
}

/// The separator that gives the most lines two numbers. A comma may also be part of a number, so it is tried
/// late.
char findSeparator(const std::vector<std::string>& lines)
{
    char best = ' ';
    std::ptrdiff_t bestScore = 0;
    for (const char separator : {'\t', ';', '|', ' ', ','}) {
        const auto score = std::ranges::count_if(lines, [&](const std::string& line) {
            return std::ranges::count_if(splitCells(line, separator), looksNumeric) >= 2;
        });
        if (score > bestScore) {
            best = separator;
            bestScore = score;
        }
    }
    const auto hasLooseComma = [](const std::string& line) {
        return line.find(", ") != std::string::npos &&
               std::ranges::count_if(splitCells(line, ','), looksNumeric) >= 2;
    };
    return best == ' ' && std::ranges::any_of(lines, hasLooseComma) ? ',' : best;
}

/// How many marks the cell has, if they all stand where thousands marks do.
std::size_t thousandsGroups(std::string_view cell, char mark)
{
    const std::vector<std::string> groups = split(cell, std::string(1, mark));
    for (std::size_t index = 0; index < groups.size(); ++index) {
        const std::string& group = groups[index];
        const bool fits =
            index == 0 ? !group.empty() && group.size() <= 3 && group[0] != '0' : group.size() == 3;
        if (!fits || !std::ranges::all_of(group, isDigit))
            return 0;
    }
    return groups.size() - 1;
}

std::string withPlainSpaces(std::string_view text)
{
    std::string plain = replaceAll(replaceAll(text, "\u2019", "'"), "\uFEFF", "");
    for (const std::string_view space : {"\u00A0", "\u202F", "\u2009"})
        plain = replaceAll(plain, space, " ");
    return plain;
}

} // namespace

bool looksNumeric(const std::string& cell)
{
    if (std::ranges::none_of(cell, isDigit))
        return false;
    return cell.find_first_not_of("0123456789.,'_ ") == std::string::npos ||
           parseNumber(replaceAll(cell, ",", ".")) || parseInteger(cell);
}

Sheet::Sheet(std::string_view text)
{
    const std::vector<std::string> lines = logicalLines(withPlainSpaces(text));
    m_separator = findSeparator(lines);
    for (std::size_t index = 0; index < lines.size(); ++index) {
        std::vector<std::string> cells = splitCells(lines[index], m_separator);
        while (!cells.empty() && cells.back().empty())
            cells.pop_back();
        if (!cells.empty())
            m_rows.push_back({index + 1, std::move(cells)});
    }

    const std::vector<std::string> typed = split(text, "\n");
    for (std::size_t index = 0; !m_rows.empty() && index + 1 < m_rows.front().line; ++index) {
        if (const std::string_view line = trimmed(typed[index]); line.starts_with('#'))
            m_comment = {index + 1, splitCells(line.substr(1), m_separator)};
    }

    // Where a comma separates cells it is not the decimal mark. Nor is it in "1,234,567", or in a first
    // number such as "1,234", which is a count.
    for (const char mark : {',', '.'}) {
        const auto settles = [&](const Row& row) {
            const auto first = std::ranges::find_if(row.cells, looksNumeric);
            return (first != row.cells.end() && thousandsGroups(*first, mark) == 1 &&
                    !first->ends_with("000")) ||
                   std::ranges::any_of(row.cells,
                                       [&](const auto& cell) { return thousandsGroups(cell, mark) > 1; });
        };
        if (mark == m_separator || std::ranges::any_of(m_rows, settles))
            m_thousandsMarks += mark;
    }
}

bool Sheet::isAmbiguous(const std::string& cell) const
{
    return std::ranges::any_of(std::string_view(",."), [&](char mark) {
        return thousandsGroups(cell, mark) == 1 && m_thousandsMarks.find(mark) == std::string::npos;
    });
}

std::optional<std::int64_t> Sheet::count(const std::string& cell) const
{
    for (const char mark : m_thousandsMarks) {
        if (thousandsGroups(cell, mark) > 0)
            return parseInteger(replaceAll(cell, std::string(1, mark), ""));
    }
    // "1,460.00" and "1.460,00": the later mark is the decimal one.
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

} // namespace tensorbench::embedding
