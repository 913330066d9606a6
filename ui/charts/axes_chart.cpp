// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/chart_options.h"
#include "ui/charts/chart_view.h"
#include "ui/charts/series_plotter.h"
#include "ui/support/strings.h"

#include <QToolTip>

namespace tensorbench::ui {
namespace {

/// Line, scatter, bar, stacked and histogram charts: hovering, picking and zooming.
class AxesChart : public ChartView {
public:
    AxesChart() : m_plot(new Plot)
    {
        m_plot->setParent(this);
        setMouseTracking(true);
        setFocusPolicy(Qt::StrongFocus);
        setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    }

    bool isWide() const override { return false; }

    QString usage() const override
    {
        return "Drag or Ctrl+wheel to zoom, Shift+drag to pan, double-click to reset. Keys: + − arrows Esc.";
    }

    void markRow(int row) override
    {
        m_markedRow = row;
        showMarks();
    }

    void resetZoom() override
    {
        m_zoomed = false;
        if (m_plotter)
            m_plotter->fitAxes();
        m_plot->replot(QCustomPlot::rpQueuedReplot);
        emit zoomChanged(false);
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
        if (change == Change::OtherReport) {
            m_markedRow = -1;
            m_zoomed = false;
            emit zoomChanged(false);
        }
        const QSize earlierSize = sizeHint();
        if (change != Change::RowsAdded)
            m_plotter = std::make_unique<SeriesPlotter>(*m_plot, chart(), table().get(),
                                                        colorOrder(*table().report, chart()));
        const bool complete = m_plotter->take(table().get());
        const QString whyEmpty = table().get().rows.empty() ? "Waiting for results" : "No points to draw";
        m_plot->setEmptyText(m_plotter->data().pointCount() == 0 ? whyEmpty : QString());
        if (!m_zoomed)
            m_plotter->fitAxes();
        m_plotter->restyle(colors());
        m_plot->replot(QCustomPlot::rpQueuedRefresh);
        showMarks();
        if (sizeHint() != earlierSize)
            updateGeometry();
        return complete;
    }

    void draw(Canvas& canvas, const QSize& size) override
    {
        m_plot->layer("overlay")->setVisible(false);
        m_plot->toPainter(&canvas.plotPainter(), size.width(), size.height());
        m_plot->layer("overlay")->setVisible(true);
    }

    int pageHeight(int) const override { return sizeHint().height(); }

    void restyle() override
    {
        m_plot->setColors(colors());
        if (m_plotter)
            m_plotter->restyle(colors());
        m_plot->replot(QCustomPlot::rpQueuedReplot);
    }

    void mousePressEvent(QMouseEvent* event) override
    {
        m_dragged = false;
        m_dragStart = event->button() == Qt::RightButton ? std::nullopt : std::optional(event->pos());
    }

    void mouseMoveEvent(QMouseEvent* event) override
    {
        if (!m_dragStart)
            return hover(event->pos());
        m_dragged =
            m_dragged || (event->pos() - *m_dragStart).manhattanLength() >= QApplication::startDragDistance();
        if (!m_dragged)
            return;
        if (event->modifiers().testFlag(Qt::ShiftModifier) || event->buttons().testFlag(Qt::MiddleButton)) {
            zoomTo(QRectF(m_plot->axisRect()->rect()).translated(*m_dragStart - event->pos()));
            m_dragStart = event->pos();
        } else {
            m_plot->setRubberBand(QRect(*m_dragStart, event->pos()).normalized());
        }
    }

    void mouseReleaseEvent(QMouseEvent* event) override
    {
        constexpr int thinnestBand = 8;
        if (!m_dragStart)
            return;
        QRect band = QRect(*std::exchange(m_dragStart, std::nullopt), event->pos()).normalized();
        m_plot->setRubberBand({});
        if (!m_dragged)
            return pick(event->pos());
        // A horizontal drag zooms only the x axis.
        const QRect area = m_plot->axisRect()->rect();
        if (band.height() < thinnestBand)
            band = {band.left(), area.top(), band.width(), area.height()};
        if (band.width() >= thinnestBand)
            zoomTo(band);
    }

    void mouseDoubleClickEvent(QMouseEvent*) override { resetZoom(); }

    void wheelEvent(QWheelEvent* event) override
    {
        // Without Ctrl, the wheel scrolls the page.
        if (event->modifiers().testFlag(Qt::ControlModifier))
            zoomBy(std::pow(1.25, event->angleDelta().y() / 120.0), event->position());
        else
            event->ignore();
    }

    void keyPressEvent(QKeyEvent* event) override
    {
        const QRectF area = m_plot->axisRect()->rect();
        const auto pan = [&](double across, double down) {
            zoomTo(area.translated(across * area.width(), down * area.height()));
        };
        switch (event->key()) {
        case Qt::Key_Plus:
        case Qt::Key_Equal:
            return zoomBy(1.4, area.center());
        case Qt::Key_Minus:
            return zoomBy(1 / 1.4, area.center());
        case Qt::Key_Left:
            return pan(-0.1, 0);
        case Qt::Key_Right:
            return pan(0.1, 0);
        case Qt::Key_Up:
            return pan(0, -0.1);
        case Qt::Key_Down:
            return pan(0, 0.1);
        case Qt::Key_Escape:
            return resetZoom();
        default:
            event->ignore();
        }
    }

    void leaveEvent(QEvent*) override { showMarks(); }

    void resizeEvent(QResizeEvent*) override { m_plot->setGeometry(rect()); }

private:
    void hover(const QPoint& position)
    {
        setCursor(m_plot->legendEntryAt(position) ? Qt::PointingHandCursor : Qt::ArrowCursor);
        const bool inside = m_plotter && m_plot->axisRect()->rect().contains(position);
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

    void pick(const QPoint& position)
    {
        if (QCPAbstractPlottable* series = m_plot->legendEntryAt(position)) {
            series->setVisible(!series->visible());
            m_plot->replot(QCustomPlot::rpQueuedReplot);
        } else if (m_plotter) {
            const auto hit = m_plotter->hitAt(position);
            markRow(hit ? static_cast<int>(hit->point.row) : -1);
            emit rowPicked(m_markedRow);
        }
    }

    void showMarks(std::optional<QPointF> hovered = std::nullopt)
    {
        std::vector<QPointF> marks;
        if (m_plotter && m_markedRow >= 0)
            marks = m_plotter->marksOfRow(m_markedRow);
        if (hovered)
            marks.push_back(*hovered);
        m_plot->setMarks(std::move(marks));
    }

    /// Sets the axis ranges to this rectangle. Used for both zooming and panning.
    void zoomTo(const QRectF& pixels)
    {
        const QCPRange across(m_plot->xAxis->pixelToCoord(pixels.left()),
                              m_plot->xAxis->pixelToCoord(pixels.right()));
        const QCPRange upward(m_plot->yAxis->pixelToCoord(pixels.top()),
                              m_plot->yAxis->pixelToCoord(pixels.bottom()));
        m_plot->xAxis->setRange(across);
        m_plot->yAxis->setRange(upward);
        m_plot->replot(QCustomPlot::rpQueuedReplot);
        m_zoomed = true;
        emit zoomChanged(true);
    }

    void zoomBy(double factor, const QPointF& centre)
    {
        const QRectF area = m_plot->axisRect()->rect();
        zoomTo({centre + (area.topLeft() - centre) / factor, area.size() / factor});
    }

    Plot* m_plot;
    std::unique_ptr<SeriesPlotter> m_plotter;
    std::optional<QPoint> m_dragStart;
    bool m_dragged = false;
    bool m_zoomed = false;
    int m_markedRow = -1;
};

} // namespace

std::unique_ptr<ChartView> makeAxesChart()
{
    return std::make_unique<AxesChart>();
}

} // namespace tensorbench::ui
