// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/fitted_chart.h"

namespace tensorbench::ui {

/// A chart that gives each row of its table a box.
class BoxedChart : public FittedChart {
public:
    void markRow(int row) override;

protected:
    /// One for each row that is shown, from the first on.
    virtual std::vector<QRectF> placeRows(int width) const = 0;
    virtual void paintRow(QPainter& painter, std::size_t row, const QRectF& box) const = 0;
    /// A line under the boxes.
    virtual QString caption() const = 0;
    virtual QString hoverText(std::size_t row) const = 0;
    /// The row's cell in a column that the chart names.
    const Json& cellIn(std::size_t row, const std::string& column) const;

    bool refresh(Change change) override;
    void draw(Canvas& canvas, const QSize& size) override;
    int pageHeight(int width) const override;
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;

private:
    const std::vector<QRectF>& boxesFor(int width) const;
    void paintRows(QPainter& painter, int width, const QRectF& visible) const;
    int rowAt(const QPointF& position) const;

    int m_markedRow = -1;
    QString m_caption;
    mutable int m_placedWidth = -1;
    mutable std::vector<QRectF> m_boxes;
};

} // namespace tensorbench::ui
