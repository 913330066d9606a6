// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/zooming_chart.h"

#include "ui/charts/plot.h"

namespace tensorbench::ui {

ZoomingChart::ZoomingChart() : m_plot(new Plot)
{
    m_plot->setParent(this);
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
}

QString ZoomingChart::usage() const
{
    return "Drag or Ctrl+wheel to zoom, Shift+drag to pan, double-click to reset. Keys: + − arrows Esc.";
}

void ZoomingChart::resetZoom()
{
    m_zoomed = false;
    fitAxes();
    m_plot->replot(QCustomPlot::rpQueuedReplot);
    emit zoomChanged(false);
}

void ZoomingChart::mousePressEvent(QMouseEvent* event)
{
    m_dragged = false;
    m_dragStart = event->button() == Qt::RightButton ? std::nullopt : std::optional(event->pos());
}

void ZoomingChart::mouseMoveEvent(QMouseEvent* event)
{
    if (!m_dragStart) {
        setCursor(m_plot->legendEntryAt(event->pos()) ? Qt::PointingHandCursor : Qt::ArrowCursor);
        return hover(event->pos());
    }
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

void ZoomingChart::mouseReleaseEvent(QMouseEvent* event)
{
    constexpr int thinnestBand = 8;
    if (!m_dragStart)
        return;
    QRect band = QRect(*std::exchange(m_dragStart, std::nullopt), event->pos()).normalized();
    m_plot->setRubberBand({});
    if (!m_dragged)
        return click(event->pos());
    // A horizontal drag zooms only the x axis.
    const QRect area = m_plot->axisRect()->rect();
    if (band.height() < thinnestBand)
        band = {band.left(), area.top(), band.width(), area.height()};
    if (band.width() >= thinnestBand)
        zoomTo(band);
}

void ZoomingChart::mouseDoubleClickEvent(QMouseEvent*)
{
    resetZoom();
}

void ZoomingChart::wheelEvent(QWheelEvent* event)
{
    // Without Ctrl, the wheel scrolls the page.
    if (event->modifiers().testFlag(Qt::ControlModifier))
        zoomBy(std::pow(1.25, event->angleDelta().y() / 120.0), event->position());
    else
        event->ignore();
}

void ZoomingChart::keyPressEvent(QKeyEvent* event)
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

void ZoomingChart::resizeEvent(QResizeEvent*)
{
    m_plot->setGeometry(rect());
}

void ZoomingChart::zoomBy(double factor, const QPointF& centre)
{
    const QRectF area = m_plot->axisRect()->rect();
    zoomTo({centre + (area.topLeft() - centre) / factor, area.size() / factor});
}

void ZoomingChart::zoomTo(const QRectF& pixels)
{
    const auto coordinates = [&](const QPointF& pixel) {
        return QPointF(m_plot->xAxis->pixelToCoord(pixel.x()), m_plot->yAxis->pixelToCoord(pixel.y()));
    };
    showRanges(coordinates(pixels.bottomLeft()), coordinates(pixels.topRight()));
}

void ZoomingChart::showRanges(const QPointF& corner, const QPointF& opposite)
{
    m_plot->xAxis->setRange(QCPRange(corner.x(), opposite.x()));
    m_plot->yAxis->setRange(QCPRange(corner.y(), opposite.y()));
    m_plot->replot(QCustomPlot::rpQueuedReplot);
    m_zoomed = true;
    emit zoomChanged(true);
}

void ZoomingChart::click(const QPoint& position)
{
    QCPAbstractPlottable* series = m_plot->legendEntryAt(position);
    if (!series)
        return pick(position);
    series->setVisible(!series->visible());
    m_plot->replot(QCustomPlot::rpQueuedReplot);
}

} // namespace tensorbench::ui
