// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/report/report.h"

#include <limits>
#include <map>
#include <unordered_map>

namespace tensorbench::ui {

/// What is known of the values along one axis.
struct Extent {
    double lowest = std::numeric_limits<double>::infinity();
    double lowestPositive = std::numeric_limits<double>::infinity();
    double highest = -std::numeric_limits<double>::infinity();
    bool onlyIntegers = true;
    bool onlyPowersOfTwo = true;

    void include(double value);
    bool isEmpty() const { return lowest > highest; }
};

struct Series {
    struct Point {
        double x;
        double y;
        std::size_t row;
    };

    std::string name;
    std::string part; ///< The value of the column that splits the rows.
    std::size_t column = 0;
    /// Its place among the chart's colours, where the option `color` names a column for that.
    std::optional<std::size_t> color;
    bool dashed = false;
    bool joined = false;
    std::vector<Point> points;
};

/// The numbers that a chart with axes draws, taken from its table a part at a time. In a bar chart,
/// x is the number of a category.
class SeriesSet {
public:
    SeriesSet() = default;
    SeriesSet(Chart chart, const Table& table);

    /// Takes at most so many further rows. Returns true once it has them all.
    bool take(const Table& table, std::size_t mostRows);

    const std::vector<Series>& series() const { return m_series; }
    const std::vector<std::string>& categories() const { return m_categories; }
    bool hasCategories() const { return m_hasCategories; }
    const Extent& xExtent() const { return m_xExtent; }
    const Extent& yExtent() const { return m_yExtent; }
    const Column& xColumn() const { return m_xColumn; }
    const Column& yColumn() const { return m_yColumn; }
    /// The columns that say what a point of this series is.
    std::vector<std::size_t> columnsOf(const Series& series) const;
    std::size_t pointCount() const { return m_pointCount; }

private:
    double placeOf(const Json& cell);
    Series& seriesFor(const Table& table, const std::vector<Json>& row, std::size_t column);

    Chart m_chart;
    std::optional<std::size_t> m_x;
    std::optional<std::size_t> m_split;
    std::vector<std::size_t> m_ys;
    Column m_xColumn;
    Column m_yColumn;
    bool m_hasCategories = false;
    std::size_t m_rowsTaken = 0;
    std::size_t m_pointCount = 0;
    std::vector<Series> m_series;
    std::map<std::pair<std::string, std::size_t>, std::size_t> m_seriesNumbers;
    std::vector<std::string> m_categories;
    std::unordered_map<std::string, std::size_t> m_categoryNumbers;
    std::vector<double> m_stackHeights;
    Extent m_xExtent;
    Extent m_yExtent;
};

} // namespace tensorbench::ui
