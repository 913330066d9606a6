// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/series.h"

#include "core/report/cells.h"
#include "ui/charts/chart_options.h"

#include <algorithm>

namespace tensorbench::ui {
namespace {

/// Beyond these a chart shows nothing more, and only gets slow.
constexpr std::size_t mostSeries = 256;
constexpr std::size_t mostBars = 20'000;

bool isDrawable(double value)
{
    return std::abs(value) < 1e200;
}

} // namespace

void Extent::include(double value)
{
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
    if (value > 0)
        lowestPositive = std::min(lowestPositive, value);
    int exponent = 0;
    onlyIntegers = onlyIntegers && value == std::trunc(value);
    onlyPowersOfTwo = onlyPowersOfTwo && std::frexp(value, &exponent) == 0.5;
}

SeriesSet::SeriesSet(Chart chart, const Table& table)
    : m_chart(std::move(chart)),
      m_x(table.columnIndex(m_chart.x)),
      m_split(table.columnIndex(m_chart.series)),
      m_ys(columnsNamed(table, m_chart.y)),
      m_xColumn(m_x ? table.columns[*m_x] : Column()),
      m_yColumn(valueColumn(table, m_ys)),
      m_hasCategories(m_chart.kind == "bar" || m_chart.kind == "stacked")
{
}

bool SeriesSet::take(const Table& table, std::size_t mostRows)
{
    if (!m_x)
        return true;
    const bool stacks = m_chart.kind == "stacked";
    std::size_t total = std::min(table.rows.size(), rowLimit(m_chart));
    if (m_hasCategories || m_chart.kind == "histogram")
        total = std::min(total, mostBars);
    for (const std::size_t end = std::min(total, m_rowsTaken + mostRows); m_rowsTaken < end; ++m_rowsTaken) {
        const std::vector<Json>& row = table.rows[m_rowsTaken];
        std::optional<double> x;
        for (const std::size_t column : m_ys) {
            const double y = cellNumber(row[column]);
            if (!isDrawable(y))
                continue;
            if (!x)
                x = placeOf(row[*m_x]);
            if (!isDrawable(*x))
                break;
            seriesFor(table, row, column).points.push_back({*x, y, m_rowsTaken});
            ++m_pointCount;
            m_xExtent.include(*x);
            m_yExtent.include(stacks ? m_stackHeights[static_cast<std::size_t>(*x)] += y : y);
        }
    }
    return m_rowsTaken >= total;
}

std::vector<std::size_t> SeriesSet::columnsOf(const Series& series) const
{
    std::vector<std::size_t> columns{*m_x, series.column};
    if (m_split)
        columns.insert(columns.begin(), *m_split);
    return columns;
}

double SeriesSet::placeOf(const Json& cell)
{
    if (!m_hasCategories || cell.is_null())
        return cellNumber(cell);
    // Rows share a category only where a column tells them apart; otherwise one bar would hide another.
    const std::size_t next = m_categories.size();
    const std::size_t place =
        m_split ? m_categoryNumbers.try_emplace(exactCell(cell), next).first->second : next;
    if (place == next) {
        m_categories.push_back(displayCell(cell, m_xColumn.unit));
        m_stackHeights.push_back(0);
    }
    return static_cast<double>(place);
}

Series& SeriesSet::seriesFor(const Table& table, const std::vector<Json>& row, std::size_t column)
{
    static const Json noPart;
    const Json& part = m_split ? row[*m_split] : noPart;
    const auto key = std::pair(exactCell(part), column);
    if (const auto known = m_seriesNumbers.find(key); known != m_seriesNumbers.end())
        return m_series[known->second];
    if (m_series.size() == mostSeries) {
        m_series.back().name = "All others";
        return m_series.back();
    }
    std::string name = m_split ? displayCell(part, table.columns[*m_split].unit) : "";
    if (part.is_number() || part.is_boolean())
        name = columnTitle(table.columns[*m_split]) + " " + name;
    if (name.empty() || m_ys.size() > 1)
        name = columnTitle(table.columns[column]) + (name.empty() ? "" : " · " + name);
    const auto isNamedIn = [&](const char* option) {
        return optionNames(m_chart, option, key.first) ||
               optionNames(m_chart, option, table.columns[column].name);
    };
    std::optional<std::size_t> color;
    if (const auto place = table.columnIndex(textOption(m_chart, "color"));
        place && row[*place].is_number_integer())
        color = row[*place].get<std::size_t>();
    m_seriesNumbers.emplace(key, m_series.size());
    return m_series.emplace_back(Series{.name = std::move(name),
                                        .part = key.first,
                                        .column = column,
                                        .color = color,
                                        .dashed = isNamedIn("dashed"),
                                        .joined = m_chart.kind == "line" || isNamedIn("lines")});
}

} // namespace tensorbench::ui
