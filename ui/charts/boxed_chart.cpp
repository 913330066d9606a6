// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/boxed_chart.h"

#include "ui/support/strings.h"

#include <QMouseEvent>
#include <QToolTip>

namespace tensorbench::ui {
namespace {

constexpr int boxCaptionHeight = 22;

} // namespace

void BoxedChart::markRow(int row)
{
    m_markedRow = row;
    update();
}

const Json& BoxedChart::cellIn(std::size_t row, const std::string& column) const
{
    return table().cell(row, table().get().columnIndex(column));
}

bool BoxedChart::refresh(Change change)
{
    if (change != Change::RowsAdded)
        m_markedRow = -1;
    m_placedWidth = -1;
    m_caption = caption();
    setAccessibleDescription(m_caption);
    updateGeometry();
    update();
    return true;
}

const std::vector<QRectF>& BoxedChart::boxesFor(int width) const
{
    if (std::exchange(m_placedWidth, width) != width)
        m_boxes = placeRows(width);
    return m_boxes;
}

int BoxedChart::pageHeight(int width) const
{
    const std::vector<QRectF>& boxes = boxesFor(width);
    return (boxes.empty() ? 0 : qCeil(boxes.back().bottom())) + (m_caption.isEmpty() ? 0 : boxCaptionHeight);
}

void BoxedChart::paintRows(QPainter& painter, int width, const QRectF& visible) const
{
    painter.setRenderHint(QPainter::Antialiasing);
    const std::vector<QRectF>& boxes = boxesFor(width);
    for (std::size_t row = 0; row < boxes.size(); ++row) {
        if (boxes[row].intersects(visible))
            paintRow(painter, row, boxes[row]);
    }
    painter.setFont(textFont(11));
    painter.setPen(colors().muted);
    painter.drawText(QRect(0, 0, width, pageHeight(width)), Qt::AlignBottom, m_caption);
}

void BoxedChart::draw(Canvas& canvas, const QSize& size)
{
    paintRows(canvas.painter(), size.width(), QRect({}, size));
}

void BoxedChart::paintEvent(QPaintEvent* event)
{
    QPainter painter(this);
    paintRows(painter, width(), event->rect());
    if (m_markedRow >= 0 && m_markedRow < std::ssize(m_boxes)) {
        painter.setPen(QPen(colors().accent, 1.5));
        painter.setBrush(Qt::NoBrush);
        painter.drawRoundedRect(m_boxes[m_markedRow].adjusted(1, 1, -1, -1), 4, 4);
    }
}

int BoxedChart::rowAt(const QPointF& position) const
{
    const std::vector<QRectF>& boxes = boxesFor(width());
    const auto box = std::ranges::find_if(boxes, [&](const QRectF& each) { return each.contains(position); });
    return box == boxes.end() ? -1 : static_cast<int>(box - boxes.begin());
}

void BoxedChart::mouseMoveEvent(QMouseEvent* event)
{
    const int row = rowAt(event->position());
    QToolTip::showText(event->globalPosition().toPoint(), row < 0 ? QString() : plainToolTip(hoverText(row)),
                       this);
}

void BoxedChart::mousePressEvent(QMouseEvent* event)
{
    markRow(rowAt(event->position()));
    emit rowPicked(m_markedRow);
}

} // namespace tensorbench::ui
