// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/chart_options.h"
#include "ui/charts/series_plotter.h"
#include "ui/charts/zooming_chart.h"
#include "ui/support/strings.h"

#include <QToolTip>

namespace tensorbench::ui {
namespace {

/// Line, scatter, bar, stacked and histogram charts: hovering and picking.
class AxesChart : public ZoomingChart {
public:
    bool isWide() const override { return false; }

    void markRow(int row) override
    {
        m_markedRow = row;
        showMarks();
    }

    QSize sizeHint() const override
    {
        constexpr int usual = 224;
        constexpr int barHeight = 15;
        const bool listsBars = m_plotter && flagOption(chart(), "horizontal");
        const int needed =
            listsBars ? 70 + barHeight * static_cast<int>(m_plotter->data().categories().size()) : 0;
        return {320, std::clamp(needed, usual, 2 * usual)};
    }

protected:
    bool refresh(Change change) override
    {
        const QSize earlierSize = sizeHint();
        if (change == Change::OtherReport) {
            m_markedRow = -1;
            m_plotter.reset();
            resetZoom();
        }
        if (change != Change::RowsAdded)
            m_plotter = std::make_unique<SeriesPlotter>(plot(), chart(), table().get(),
                                                        colorOrder(*table().report, chart()));
        const bool complete = m_plotter->take(table().get());
        const QString whyEmpty = table().get().rows.empty() ? "Waiting for results" : "No points to draw";
        plot().setEmptyText(m_plotter->data().pointCount() == 0 ? whyEmpty : QString());
        if (!isZoomed())
            m_plotter->fitAxes();
        m_plotter->restyle(colors());
        plot().replot(QCustomPlot::rpQueuedRefresh);
        showMarks();
        if (sizeHint() != earlierSize)
            updateGeometry();
        return complete;
    }

    void draw(Canvas& canvas, const QSize& size) override
    {
        plot().layer("overlay")->setVisible(false);
        plot().toPainter(&canvas.plotPainter(), size.width(), size.height());
        plot().layer("overlay")->setVisible(true);
    }

    int pageHeight(int) const override { return sizeHint().height(); }

    void restyle() override
    {
        plot().setColors(colors());
        if (m_plotter)
            m_plotter->restyle(colors());
        plot().replot(QCustomPlot::rpQueuedReplot);
    }

    void fitAxes() override
    {
        if (m_plotter)
            m_plotter->fitAxes();
    }

    void leaveEvent(QEvent*) override { showMarks(); }

    void hover(const QPoint& position) override
    {
        const bool inside = m_plotter && plot().axisRect()->rect().contains(position);
        const auto hit = inside ? m_plotter->hitAt(position) : std::nullopt;
        if (!hit) {
            QToolTip::hideText();
            showMarks();
            return;
        }
        const auto columns = withDetails(m_plotter->data().columnsOf(*hit->series), chart(), table().get());
        QToolTip::showText(mapToGlobal(position), plainToolTip(describeCells(hit->point.row, columns)), this);
        showMarks(m_plotter->markOf(*hit));
    }

    void pick(const QPoint& position) override
    {
        if (!m_plotter)
            return;
        const auto hit = m_plotter->hitAt(position);
        markRow(hit ? static_cast<int>(hit->point.row) : -1);
        emit rowPicked(m_markedRow);
    }

private:
    void showMarks(std::optional<QPointF> hovered = std::nullopt)
    {
        std::vector<QPointF> marks;
        if (m_plotter && m_markedRow >= 0)
            marks = m_plotter->marksOfRow(m_markedRow);
        if (hovered)
            marks.push_back(*hovered);
        plot().setMarks(std::move(marks));
    }

    std::unique_ptr<SeriesPlotter> m_plotter;
    int m_markedRow = -1;
};

} // namespace

std::unique_ptr<ChartView> makeAxesChart()
{
    return std::make_unique<AxesChart>();
}

} // namespace tensorbench::ui
