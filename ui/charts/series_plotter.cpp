// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/series_plotter.h"

#include "core/report/cells.h"
#include "ui/charts/chart_options.h"
#include "ui/support/strings.h"

namespace tensorbench::ui {
namespace {

constexpr std::size_t rowsInAStep = 100'000;
/// Qt strokes wide or smooth lines slowly, so a dense chart gets hairlines.
constexpr std::size_t densePoints = 3000;
constexpr double categoryFill = 0.74;

/// Bars that tell where they are drawn.
class MeasuredBars : public QCPBars {
public:
    using QCPBars::getBarRect;
    using QCPBars::getStackedBaseValue;
    using QCPBars::QCPBars;
};

QString axisTitle(const std::string& given, const Column& column)
{
    const std::string title = given.empty() ? columnTitle(column) : given;
    const QString unit = toQt(column.unit);
    const bool needsUnit = !isScaledUnit(column.unit) && !toQt(title).contains(unit, Qt::CaseInsensitive);
    return toQt(title) + (needsUnit ? " (" + unit + ")" : "");
}

QCPRange paddedRange(const Extent& extent, bool logarithmic, bool fromZero, double padding)
{
    if (logarithmic) {
        if (extent.highest <= 0)
            return {1, 10};
        const double margin = std::max(std::pow(extent.highest / extent.lowestPositive, padding),
                                       extent.highest == extent.lowestPositive ? 2.0 : 1.0);
        return {extent.lowestPositive / (fromZero ? std::max(margin, 3.0) : margin), extent.highest * margin};
    }
    if (extent.isEmpty())
        return {0, 1};
    const double lower = fromZero ? std::min(extent.lowest, 0.0) : extent.lowest;
    const double upper = fromZero ? std::max(extent.highest, 0.0) : extent.highest;
    const double size = std::max(std::abs(lower), std::abs(upper));
    if (size == 0)
        return {fromZero ? 0 : -padding, 1};
    double margin = (upper - lower) * padding;
    if (margin <= size * 1e-9)
        margin = extent.onlyIntegers ? std::max(1.0, size * 0.1) : size * 0.1;
    return {fromZero && lower == 0 ? 0 : lower - margin, upper + margin};
}

void styleGraph(QCPGraph& graph, const Series& series, const QColor& color, const Theme& colors,
                std::size_t allPoints)
{
    const bool dense = allPoints > densePoints;
    const std::size_t count = series.points.size();
    graph.setAntialiased(!dense);
    graph.setAntialiasedScatters(!dense);
    graph.setLineStyle(series.joined ? QCPGraph::lsLine : QCPGraph::lsNone);
    const double width = allPoints > densePoints / 3 ? 1.2 : 1.8;
    graph.setPen(QPen(color, dense ? 0 : width, series.dashed ? Qt::DashLine : Qt::SolidLine, Qt::FlatCap,
                      Qt::BevelJoin));
    // Adaptive sampling draws bands into a scatter, so only the largest get it.
    graph.setAdaptiveSampling(series.joined || count > 4 * densePoints);
    const QColor fill = series.dashed ? colors.surface : color;
    if (series.joined && (count > 40 || allPoints > 200))
        graph.setScatterStyle(count == 1 ? QCPScatterStyle::ssDisc : QCPScatterStyle::ssNone);
    else if (allPoints > 4 * densePoints)
        graph.setScatterStyle({QCPScatterStyle::ssDot, QPen(color, 0), Qt::NoBrush, 1});
    else if (dense)
        graph.setScatterStyle({QCPScatterStyle::ssSquare, QPen(color, 0), fill, 2});
    else
        graph.setScatterStyle({QCPScatterStyle::ssCircle, series.dashed ? QPen(color, 1.3) : QPen(Qt::NoPen),
                               fill, count > 150 ? 4.0 : 6.5});
}

void styleBars(QCPBars& bars, const Series& series, QColor color, bool overlapping)
{
    // Hundreds of bars are each under a pixel wide, and only an outline keeps them from vanishing.
    const bool thin = series.points.size() > 150;
    bars.setAntialiased(false);
    bars.setPen(series.dashed || thin ? QPen(color, 0, thin ? Qt::SolidLine : Qt::DashLine)
                                      : QPen(Qt::NoPen));
    if (series.dashed || overlapping)
        color.setAlpha(series.dashed ? 70 : 140);
    bars.setBrush(color);
}

} // namespace

SeriesPlotter::SeriesPlotter(Plot& plot, const Chart& chart, const Table& table,
                             const std::vector<std::string>& colorOrder)
    : m_plot(plot), m_chart(chart), m_data(chart, table), m_keyAxis(plot.xAxis), m_valueAxis(plot.yAxis)
{
    if (m_data.hasCategories() && flagOption(chart, "horizontal"))
        std::swap(m_keyAxis, m_valueAxis);
    for (const std::string& name : colorOrder)
        m_colorColumns.push_back(table.columnIndex(name));
    m_plot.setLegend({});
    m_plot.clearPlottables();
    qDeleteAll(m_plot.findChildren<QCPBarsGroup*>());
    m_plot.setGuides(guides());
}

bool SeriesPlotter::take(const Table& table)
{
    const bool complete = m_data.take(table, rowsInAStep / std::max<std::size_t>(1, m_chart.y.size()));
    const bool logarithmic = flagOption(m_chart, "y_log");
    for (std::size_t index = 0; index < m_data.series().size(); ++index) {
        if (index == m_drawn.size())
            m_drawn.push_back({addPlottable()});
        const std::vector<Series::Point>& points = m_data.series()[index].points;
        Drawn& drawn = m_drawn[index];
        QVector<double> keys;
        QVector<double> values;
        for (; drawn.pointCount < points.size(); ++drawn.pointCount) {
            if (points[drawn.pointCount].y > 0 || !logarithmic) {
                keys.append(points[drawn.pointCount].x);
                values.append(points[drawn.pointCount].y);
            }
        }
        const bool sorted = std::ranges::is_sorted(keys);
        if (hasBars())
            static_cast<QCPBars*>(drawn.plottable)->addData(keys, values, sorted);
        else
            static_cast<QCPGraph*>(drawn.plottable)->addData(keys, values, sorted);
    }
    labelAxes();
    if (hasBars())
        shapeBars();
    return complete;
}

QCPAbstractPlottable* SeriesPlotter::addPlottable()
{
    if (!hasBars())
        return m_plot.addGraph();
    auto* bars = new MeasuredBars(m_keyAxis, m_valueAxis);
    if (m_chart.kind == "stacked" && !m_drawn.empty()) {
        bars->moveAbove(static_cast<QCPBars*>(m_drawn.back().plottable));
        bars->setStackingGap(0);
    }
    return bars;
}

void SeriesPlotter::labelAxes()
{
    const auto scaleOf = [&](const Column& column, const Extent& extent, const char* logOption) {
        return Scale{column.unit, flagOption(m_chart, logOption), extent.onlyIntegers,
                     extent.onlyPowersOfTwo};
    };
    if (m_data.hasCategories())
        m_plot.setCategories(m_keyAxis, m_data.categories());
    else
        m_plot.setScale(m_keyAxis, scaleOf(m_data.xColumn(), m_data.xExtent(), "x_log"));
    m_plot.setScale(m_valueAxis, scaleOf(m_data.yColumn(), m_data.yExtent(), "y_log"));
    m_keyAxis->setLabel(axisTitle(textOption(m_chart, "x_title"), m_data.xColumn()));
    m_valueAxis->setLabel(axisTitle(textOption(m_chart, "y_title"), m_data.yColumn()));
    for (QCPAxis* axis : {m_keyAxis, m_valueAxis})
        axis->setTickLabels(m_data.pointCount() > 0);
}

void SeriesPlotter::shapeBars()
{
    // Series stand side by side only if some category has more than one of them.
    const bool grouped = m_chart.kind == "bar" && m_data.pointCount() > m_data.categories().size();
    m_barWidth = grouped ? categoryFill / static_cast<double>(m_drawn.size()) : categoryFill;
    if (m_chart.kind == "histogram") {
        m_barWidth = 0;
        for (const Series& series : m_data.series()) {
            for (std::size_t index = 1; index < series.points.size(); ++index) {
                const double gap = std::abs(series.points[index].x - series.points[index - 1].x);
                m_barWidth = gap > 0 && (m_barWidth == 0 || gap < m_barWidth) ? gap : m_barWidth;
            }
        }
        m_barWidth = m_barWidth > 0 ? m_barWidth : 1;
    }
    auto* group = m_plot.findChild<QCPBarsGroup*>();
    if (grouped && !group) {
        group = new QCPBarsGroup(&m_plot);
        group->setSpacing(0);
    }
    for (const Drawn& drawn : m_drawn) {
        auto* bars = static_cast<QCPBars*>(drawn.plottable);
        bars->setWidth(m_barWidth);
        if (bars->barsGroup() != group)
            bars->setBarsGroup(group);
    }
}

QColor SeriesPlotter::colorOf(const Series& series, const Theme& colors) const
{
    const auto place = std::find(m_colorColumns.begin(), m_colorColumns.end(), series.column);
    if (place != m_colorColumns.end())
        return colors.seriesColor(place - m_colorColumns.begin(), m_colorColumns.size());
    const std::vector<Series>& all = m_data.series();
    if (const double count = cellNumber(m_chart.options.value("colors", Json()));
        series.color && static_cast<double>(*series.color) < count && count < 1e6) {
        // Series of one colour are told apart by their shade, unless their dashes already do that.
        const auto isAlike = [&](const Series& other) {
            return other.color == series.color && other.dashed == series.dashed;
        };
        const auto shade = static_cast<double>(std::count_if(all.data(), &series, isAlike)) /
                           static_cast<double>(std::ranges::count_if(all, isAlike));
        return blend(colors.seriesColor(*series.color, static_cast<std::size_t>(count)), colors.text,
                     0.8 * shade);
    }
    // A dashed companion of a series, such as its limit, shares its colour.
    const auto leader = std::ranges::find_if(all, [&](const Series& other) {
        return series.dashed && !series.part.empty() && !other.dashed && other.part == series.part;
    });
    return colors.seriesColor((leader == all.end() ? &series : &*leader) - all.data(), all.size());
}

void SeriesPlotter::restyle(const Theme& colors)
{
    m_plot.setColors(colors);
    std::vector<Plot::LegendEntry> legend;
    for (std::size_t index = 0; index < m_drawn.size(); ++index) {
        const Series& series = m_data.series()[index];
        const QColor color = colorOf(series, colors);
        QCPAbstractPlottable* plottable = m_drawn[index].plottable;
        if (hasBars())
            styleBars(*static_cast<QCPBars*>(plottable), series, color,
                      m_chart.kind == "histogram" && m_drawn.size() > 1);
        else
            styleGraph(*static_cast<QCPGraph*>(plottable), series, color, colors, m_data.pointCount());
        if (m_drawn.size() > 1 || !m_chart.series.empty() || m_chart.y.size() > 1)
            legend.push_back({toQt(series.name), color, series.dashed, series.joined, plottable});
    }
    m_plot.setLegend(std::move(legend));
}

std::vector<Plot::Guide> SeriesPlotter::guides() const
{
    std::vector<Plot::Guide> found;
    for (const Json& guide : listOption(m_chart, "guides")) {
        for (const auto& [key, axis] : {std::pair("x", m_keyAxis), std::pair("y", m_valueAxis)}) {
            if (guide.contains(key) && std::isfinite(cellNumber(guide.at(key))))
                found.push_back(
                    {toQt(exactCell(guide.value("label", Json()))), axis, cellNumber(guide.at(key))});
        }
    }
    return found;
}

void SeriesPlotter::fitAxes()
{
    Extent keys = m_data.xExtent();
    Extent values = m_data.yExtent();
    if (m_chart.kind == "histogram" && !keys.isEmpty()) {
        keys.include(keys.lowest - m_barWidth / 2);
        keys.include(keys.highest + m_barWidth / 2);
    }
    for (const Plot::Guide& guide : guides())
        (guide.axis == m_keyAxis ? keys : values).include(guide.value);

    // A few bars are given empty categories on either side, so that they do not swell to fill the plot.
    const auto categories = static_cast<double>(m_data.categories().size());
    const double spare = std::max(0.0, 3 - categories) / 2 + 0.6;
    m_keyAxis->setRange(m_data.hasCategories()
                            ? QCPRange(-spare, categories - 1 + spare)
                            : paddedRange(keys, flagOption(m_chart, "x_log"), false, 0.03));
    const bool logarithmic = flagOption(m_chart, "y_log");
    const bool nearZero = values.lowest >= 0 && values.lowest < values.highest / 4 && !logarithmic;
    if (nearZero)
        values.include(0);
    m_valueAxis->setRange(paddedRange(values, logarithmic, hasBars(), 0.06));
    if (!hasBars())
        return;
    for (const Drawn& drawn : m_drawn)
        static_cast<QCPBars*>(drawn.plottable)->setBaseValue(logarithmic ? m_valueAxis->range().lower : 0);
}

std::optional<SeriesPlotter::Hit> SeriesPlotter::hitAt(const QPoint& position) const
{
    constexpr double reach = 24;
    const double keyPixel = m_keyAxis == m_plot.xAxis ? position.x() : position.y();
    QCPRange near(m_keyAxis->pixelToCoord(keyPixel - reach), m_keyAxis->pixelToCoord(keyPixel + reach));
    if (hasBars())
        near = {near.lower - m_barWidth - 1, near.upper + m_barWidth + 1};

    std::optional<Hit> best;
    double bestDistance = reach;
    for (std::size_t index = 0; index < m_drawn.size(); ++index) {
        const Series& series = m_data.series()[index];
        const QCPAbstractPlottable* plottable = m_drawn[index].plottable;
        for (const Series::Point& point : series.points) {
            if (point.x < near.lower || point.x > near.upper || !plottable->visible())
                continue;
            const QRectF shape =
                hasBars() ? static_cast<const MeasuredBars*>(plottable)->getBarRect(point.x, point.y)
                          : QRectF(plottable->coordsToPixels(point.x, point.y), QSizeF(0, 0));
            const double across = std::max({shape.left() - position.x(), position.x() - shape.right(), 0.0});
            const double along = std::max({shape.top() - position.y(), position.y() - shape.bottom(), 0.0});
            // A curve answers from anywhere above or below it.
            const double distance = series.joined ? across + along / 20 : std::hypot(across, along);
            if (distance < bestDistance) {
                bestDistance = distance;
                best = Hit{&series, point};
            }
        }
    }
    return best;
}

QPointF SeriesPlotter::markOf(const Hit& hit) const
{
    if (!hasBars())
        return {hit.point.x, hit.point.y};
    const auto* bars =
        static_cast<const MeasuredBars*>(m_drawn[hit.series - m_data.series().data()].plottable);
    const QPointF middle = bars->getBarRect(hit.point.x, hit.point.y).center();
    const double top =
        hit.point.y + (bars->barBelow() ? bars->getStackedBaseValue(hit.point.x, hit.point.y >= 0) : 0);
    return m_keyAxis == m_plot.xAxis ? QPointF(m_keyAxis->pixelToCoord(middle.x()), top)
                                     : QPointF(top, m_keyAxis->pixelToCoord(middle.y()));
}

std::vector<QPointF> SeriesPlotter::marksOfRow(std::size_t row) const
{
    std::vector<QPointF> marks;
    for (const Series& series : m_data.series()) {
        const auto point = std::ranges::lower_bound(series.points, row, {}, &Series::Point::row);
        if (point != series.points.end() && point->row == row)
            marks.push_back(markOf({&series, *point}));
    }
    return marks;
}

} // namespace tensorbench::ui
