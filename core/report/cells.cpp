// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/report/cells.h"

#include "core/base/json_text.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <cmath>
#include <limits>

namespace tensorbench {
namespace {

/// True for the strings that stand in for numbers, and not for a name such as "007".
bool spellsNumber(const std::string& text)
{
    constexpr std::size_t digitsOfLargestExact = 16;
    const std::string_view digits = std::string_view(text).substr(text.starts_with('-') ? 1 : 0);
    return digits == "inf" || digits == "nan" ||
           (digits.size() >= digitsOfLargestExact &&
            digits.find_first_not_of("0123456789") == std::string::npos);
}

} // namespace

double cellNumber(const Json& cell)
{
    constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();
    if (cell.is_number())
        return cell.get<double>();
    if (cell.is_boolean())
        return cell.get<bool>() ? 1 : 0;
    if (cell.is_string() && spellsNumber(cell.get_ref<const std::string&>()))
        return parseNumber(cell.get_ref<const std::string&>()).value_or(notANumber);
    return notANumber;
}

std::string displayCell(const Json& cell, std::string_view unit)
{
    if (cell.is_boolean())
        return cell.get<bool>() ? "yes" : "no";
    const double number = cellNumber(cell);
    return std::isfinite(number) ? formatQuantity(number, unit) : exactCell(cell);
}

std::string exactCell(const Json& cell)
{
    if (cell.is_null())
        return {};
    if (cell.is_string())
        return cell.get<std::string>();
    if (!cell.is_array())
        return jsonText(cell);
    std::string text = "[";
    for (const Json& item : cell)
        text += (&item == &cell.front() ? "" : ", ") + (item.is_null() ? "null" : exactCell(item));
    return text + "]";
}

std::string columnTitle(const Column& column)
{
    if (!column.title.empty())
        return column.title;
    std::string title = replaceAll(column.name, "_", " ");
    if (!title.empty() && title[0] >= 'a' && title[0] <= 'z')
        title[0] = static_cast<char>(title[0] - 'a' + 'A');
    return title;
}

} // namespace tensorbench
