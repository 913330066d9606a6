// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/plot.h"
#include "ui/charts/series.h"

namespace tensorbench::ui {

/// Puts a chart's series on a plot as graphs or bars, and finds points by where they are drawn.
class SeriesPlotter {
public:
    struct Hit {
        const Series* series;
        Series::Point point;
    };

    /// Clears the plot. Without a `colorOrder`, series get their colours as they appear.
    SeriesPlotter(Plot& plot, const Chart& chart, const Table& table,
                  const std::vector<std::string>& colorOrder);

    /// Returns false where rows remain for a further call.
    bool take(const Table& table);
    void restyle(const Theme& colors);
    /// Shows all the data and the guides.
    void fitAxes();

    const SeriesSet& data() const { return m_data; }
    std::optional<Hit> hitAt(const QPoint& position) const;
    std::vector<QPointF> marksOfRow(std::size_t row) const;
    QPointF markOf(const Hit& hit) const;

private:
    struct Drawn {
        QCPAbstractPlottable* plottable;
        std::size_t pointCount = 0;
    };

    bool hasBars() const { return m_chart.kind != "line" && m_chart.kind != "scatter"; }
    QCPAbstractPlottable* addPlottable();
    QColor colorOf(const Series& series, const Theme& colors) const;
    void labelAxes();
    void shapeBars();
    std::vector<Plot::Guide> guides() const;

    Plot& m_plot;
    Chart m_chart;
    SeriesSet m_data;
    QCPAxis* m_keyAxis;
    QCPAxis* m_valueAxis;
    std::vector<std::optional<std::size_t>> m_colorColumns;
    std::vector<Drawn> m_drawn;
    double m_barWidth = 1;
};

} // namespace tensorbench::ui
