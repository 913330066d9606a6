// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/chart_view.h"

namespace tensorbench::ui {

class Plot;
class SeriesPlotter;

/// Line, scatter, bar, stacked and histogram charts: hovering, picking and zooming.
class AxesChart : public ChartView {
public:
    AxesChart();
    ~AxesChart() override;

    bool isWide() const override { return false; }
    QString usage() const override;
    void markRow(int row) override;
    void resetZoom() override;
    QSize sizeHint() const override;

protected:
    bool refresh(Change change) override;
    void draw(Canvas& canvas, const QSize& size) override;
    int pageHeight(int width) const override;
    void restyle() override;

    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void leaveEvent(QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void hover(const QPoint& position);
    void pick(const QPoint& position);
    void showMarks(std::optional<QPointF> hovered = std::nullopt);
    /// Makes this part of the picture fill the axes. Zooming and panning both come to that.
    void zoomTo(const QRectF& pixels);
    void zoomBy(double factor, const QPointF& centre);

    Plot* m_plot;
    std::unique_ptr<SeriesPlotter> m_plotter;
    std::optional<QPoint> m_dragStart;
    bool m_dragged = false;
    bool m_zoomed = false;
    int m_markedRow = -1;
};

} // namespace tensorbench::ui
