// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/report/grid.h"
#include "ui/charts/fitted_chart.h"

namespace tensorbench::ui {

/// Rows against columns, with several values in each cell. A cell may open another tool.
class GridChart : public FittedChart {
public:
    using Place = GridLayout::Place;

    GridChart();

    QString usage() const override;
    void markRow(int row) override;
    int heightForWidth(int width) const override;

    const GridLayout& grid() const { return m_grid; }
    QRectF boxOf(const Place& place) const { return geometryFor(width()).box(place); }

protected:
    bool refresh(Change change) override;
    void draw(Canvas& canvas, const QSize& size) override;
    int pageHeight(int width) const override;
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void focusInEvent(QFocusEvent* event) override;

private:
    struct Geometry {
        QPointF origin; ///< Of the first cell.
        QSizeF pitch;
        int valuesPerLine = 2;

        QRectF box(const Place& place) const;
    };

    Geometry geometryFor(int width) const;
    QRectF captionArea(int width) const;
    const GridLayout::Cell* cellAt(const std::optional<Place>& place) const;
    std::optional<Place> placeAt(const QPointF& position) const;
    double shadeValue(const GridLayout::Cell& cell) const;
    QColor shadeFor(double value) const;
    QString describeCell(const Place& place) const;
    bool opensTool() const;
    void moveTo(const Place& place);
    void open(const Place& place);

    void paintGrid(QPainter& painter, int width) const;
    void paintHeaders(QPainter& painter, const Geometry& geometry) const;
    void paintCell(QPainter& painter, const GridLayout::Cell& cell, const QRectF& box,
                   int valuesPerLine) const;
    void paintMark(QPainter& painter, const QString& mark, const QRectF& box) const;
    void paintFooter(QPainter& painter, const QRectF& area) const;

    GridLayout m_grid;
    std::optional<std::size_t> m_shadeColumn;
    double m_least = 0, m_most = 0; ///< In that column, among the cells.
    double m_labelWidth = 0, m_pairWidth = 0;
    /// The notes that their cells cannot show in full, and whether each belongs to a warning sign.
    std::vector<std::pair<bool, QString>> m_footnotes;
    std::optional<Place> m_current, m_hovered, m_pressed;
};

} // namespace tensorbench::ui
