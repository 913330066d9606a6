// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/chart_options.h"

#include "core/report/cells.h"

#include <algorithm>
#include <map>

namespace tensorbench::ui {
namespace {

Json optionValue(const Chart& chart, const char* key)
{
    return chart.options.contains(key) ? chart.options.at(key) : Json();
}

std::string quantityName(const std::string& unit)
{
    static const std::map<std::string, std::string> names{
        {"B", "Size"}, {"s", "Time"}, {"%", "Share"}, {"FLOP", "Work"}, {"FLOP/s", "Speed"}};
    if (names.contains(unit))
        return names.at(unit);
    return unit.ends_with("B/s") ? "Bandwidth" : "Value";
}

} // namespace

bool flagOption(const Chart& chart, const char* key)
{
    return optionValue(chart, key) == true;
}

std::string textOption(const Chart& chart, const char* key)
{
    return exactCell(optionValue(chart, key));
}

std::vector<Json> listOption(const Chart& chart, const char* key)
{
    const Json value = optionValue(chart, key);
    if (value.is_array())
        return value.get<Json::array_t>();
    return std::vector<Json>(value.is_null() ? 0 : 1, value);
}

bool optionNames(const Chart& chart, const char* key, const std::string& name)
{
    return std::ranges::any_of(listOption(chart, key),
                               [&](const Json& item) { return exactCell(item) == name; });
}

std::size_t rowLimit(const Chart& chart)
{
    constexpr double noLimit = 1e15;
    const double limit = cellNumber(optionValue(chart, "limit"));
    return static_cast<std::size_t>(limit >= 1 ? std::min(limit, noLimit) : noLimit);
}

bool hasAxes(const Chart& chart)
{
    constexpr std::array kinds{"line", "scatter", "bar", "stacked", "histogram"};
    return std::ranges::count(kinds, chart.kind) > 0;
}

std::vector<std::string> colorOrder(const Report& report, const Chart& chart)
{
    if (!chart.series.empty() || chart.y.size() < 2)
        return {};
    std::vector<std::string> order = chart.y;
    for (const Chart& other : report.charts) {
        const auto isDrawn = [&](const std::string& name) { return std::ranges::count(other.y, name) > 0; };
        if (hasAxes(other) && other.y.size() > order.size() && std::ranges::all_of(chart.y, isDrawn))
            order = other.y;
    }
    return order;
}

std::vector<std::size_t> columnsNamed(const Table& table, const std::vector<std::string>& names)
{
    std::vector<std::size_t> columns;
    for (const std::string& name : names) {
        if (const auto column = table.columnIndex(name))
            columns.push_back(*column);
    }
    return columns;
}

std::vector<std::size_t> withDetails(std::vector<std::size_t> columns, const Chart& chart, const Table& table)
{
    for (const Json& name : listOption(chart, "details")) {
        if (const auto column = table.columnIndex(exactCell(name)))
            columns.push_back(*column);
    }
    return columns;
}

Column valueColumn(const Table& table, const std::vector<std::size_t>& columns)
{
    const Column first = columns.empty() ? Column() : table.columns[columns.front()];
    return {"y", first.unit, columns.size() == 1 ? columnTitle(first) : quantityName(first.unit)};
}

} // namespace tensorbench::ui
