// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/axes_chart.h"

#include "ui/charts/chart_options.h"
#include "ui/charts/series_plotter.h"
#include "ui/support/strings.h"

#include <QToolTip>

namespace tensorbench::ui {

AxesChart::AxesChart() : m_plot(new Plot)
{
    m_plot->setParent(this);
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
}

AxesChart::~AxesChart() = default;

QString AxesChart::usage() const
{
    return "Drag or Ctrl+wheel to zoom, Shift+drag to pan, double-click to reset. Keys: + − arrows Esc.";
}

QSize AxesChart::sizeHint() const
{
    constexpr int usual = 224;
    constexpr int barHeight = 15;
    const bool listsBars = m_plotter && flagOption(chart(), "horizontal");
    const int needed =
        listsBars ? 70 + barHeight * static_cast<int>(m_plotter->data().categories().size()) : 0;
    return {320, std::clamp(needed, usual, 2 * usual)};
}

int AxesChart::pageHeight(int) const
{
    return sizeHint().height();
}

bool AxesChart::refresh(Change change)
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

void AxesChart::restyle()
{
    m_plot->setColors(colors());
    if (m_plotter)
        m_plotter->restyle(colors());
    m_plot->replot(QCustomPlot::rpQueuedReplot);
}

void AxesChart::draw(Canvas& canvas, const QSize& size)
{
    m_plot->layer("overlay")->setVisible(false);
    m_plot->toPainter(&canvas.plotPainter(), size.width(), size.height());
    m_plot->layer("overlay")->setVisible(true);
}

void AxesChart::markRow(int row)
{
    m_markedRow = row;
    showMarks();
}

void AxesChart::showMarks(std::optional<QPointF> hovered)
{
    std::vector<QPointF> marks;
    if (m_plotter && m_markedRow >= 0)
        marks = m_plotter->marksOfRow(m_markedRow);
    if (hovered)
        marks.push_back(*hovered);
    m_plot->setMarks(std::move(marks));
}

void AxesChart::hover(const QPoint& position)
{
    setCursor(m_plot->legendEntryAt(position) ? Qt::PointingHandCursor : Qt::ArrowCursor);
    const bool inside = m_plotter && m_plot->axisRect()->rect().contains(position);
    const auto hit = inside ? m_plotter->hitAt(position) : std::nullopt;
    if (!hit) {
        QToolTip::hideText();
        showMarks();
        return;
    }
    std::vector<std::size_t> columns = m_plotter->data().columnsOf(*hit->series);
    std::ranges::copy(detailColumns(chart(), table().get()), std::back_inserter(columns));
    QToolTip::showText(mapToGlobal(position), plainToolTip(describeCells(hit->point.row, columns)), this);
    showMarks(m_plotter->markOf(*hit));
}

void AxesChart::pick(const QPoint& position)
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

void AxesChart::zoomTo(const QRectF& pixels)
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

void AxesChart::zoomBy(double factor, const QPointF& centre)
{
    const QRectF area = m_plot->axisRect()->rect();
    zoomTo({centre + (area.topLeft() - centre) / factor, area.size() / factor});
}

void AxesChart::resetZoom()
{
    m_zoomed = false;
    if (m_plotter)
        m_plotter->fitAxes();
    m_plot->replot(QCustomPlot::rpQueuedReplot);
    emit zoomChanged(false);
}

void AxesChart::mousePressEvent(QMouseEvent* event)
{
    m_dragged = false;
    m_dragStart = event->button() == Qt::RightButton ? std::nullopt : std::optional(event->pos());
}

void AxesChart::mouseMoveEvent(QMouseEvent* event)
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

void AxesChart::mouseReleaseEvent(QMouseEvent* event)
{
    constexpr int thinnestBand = 8;
    if (!m_dragStart)
        return;
    QRect band = QRect(*std::exchange(m_dragStart, std::nullopt), event->pos()).normalized();
    m_plot->setRubberBand({});
    if (!m_dragged)
        return pick(event->pos());
    // A flat drag zooms along x alone.
    const QRect area = m_plot->axisRect()->rect();
    if (band.height() < thinnestBand)
        band = {band.left(), area.top(), band.width(), area.height()};
    if (band.width() >= thinnestBand)
        zoomTo(band);
}

void AxesChart::mouseDoubleClickEvent(QMouseEvent*)
{
    resetZoom();
}

void AxesChart::wheelEvent(QWheelEvent* event)
{
    // The wheel alone scrolls the page.
    if (event->modifiers().testFlag(Qt::ControlModifier))
        zoomBy(std::pow(1.25, event->angleDelta().y() / 120.0), event->position());
    else
        event->ignore();
}

void AxesChart::keyPressEvent(QKeyEvent* event)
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

void AxesChart::leaveEvent(QEvent*)
{
    showMarks();
}

void AxesChart::resizeEvent(QResizeEvent*)
{
    m_plot->setGeometry(rect());
}

} // namespace tensorbench::ui
