// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/chart_view.h"

namespace tensorbench::ui {

class Plot;

/// A chart that is one plot, which the mouse and the keys zoom and pan.
class ZoomingChart : public ChartView {
public:
    QString usage() const override;
    void resetZoom() override;

protected:
    ZoomingChart();

    Plot& plot() const { return *m_plot; }
    bool isZoomed() const { return m_zoomed; }
    /// Sets the axes to show everything.
    virtual void fitAxes() = 0;
    virtual void hover(const QPoint& position) = 0;
    /// A click anywhere but on the legend.
    virtual void pick(const QPoint& position) = 0;
    /// Sets the axes to run between these corners, in the plot's coordinates.
    virtual void showRanges(const QPointF& corner, const QPointF& opposite);
    virtual void zoomBy(double factor, const QPointF& centre);
    /// Sets the axes to this rectangle. Used for both zooming and panning.
    void zoomTo(const QRectF& pixels);

    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void click(const QPoint& position);

    Plot* m_plot;
    std::optional<QPoint> m_dragStart;
    bool m_dragged = false;
    bool m_zoomed = false;
};

} // namespace tensorbench::ui
