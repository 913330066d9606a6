// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/memory/stack_painter.h"

#include "core/base/split_mix.h"
#include "ui/charts/memory/block_wording.h"
#include "ui/support/strings.h"

#include <QRegularExpression>

#include <algorithm>
#include <ranges>

namespace tensorbench::ui {
namespace {

/// Adds a level piece to a line of steps that runs in either direction.
void addStep(QPolygonF& line, double from, double to, double height)
{
    if (!line.isEmpty() && line.last() == QPointF(from, height))
        line.last().setX(to);
    else
        line << QPointF(from, height) << QPointF(to, height);
}

/// Fills the area under a line of steps. The time to fill a jagged polygon grows with the square of its
/// edges, so this draws many short ones. They overlap, to leave no seams in a PDF.
void fillUnderSteps(QPainter& painter, const QPolygonF& line, double floor, const QColor& color)
{
    constexpr qsizetype pointsInPart = 48;
    painter.setPen(Qt::NoPen);
    painter.setBrush(color);
    for (qsizetype first = 0; first < line.size(); first += pointsInPart) {
        QPolygonF part = line.mid(first, pointsInPart + 2);
        part << QPointF(part.last().x(), floor) << QPointF(line[first].x(), floor);
        painter.drawPolygon(part);
    }
}

/// Drops leading words until the rest fits: "model.layers.12", "layers.12", "12".
QString fittedSpanLabel(const std::string& label, const QFontMetrics& metrics, int width)
{
    static const QRegularExpression separator("[. ]");
    QString rest = toQt(label).right(200);
    while (metrics.horizontalAdvance(rest) > width) {
        const qsizetype cut = rest.indexOf(separator);
        if (cut < 0)
            return width < 30 ? QString() : metrics.elidedText(rest, Qt::ElideRight, width);
        rest.remove(0, cut + 1);
    }
    return rest;
}

} // namespace

// Both stay close to the area, however far the plot is zoomed.
double StackPainter::across(Moment moment) const
{
    const double offset = (static_cast<double>(moment) - ranges.left()) / ranges.width() * area.width();
    return area.left() + std::round(std::clamp(offset, -4.0, area.width() + 4));
}

double StackPainter::up(ByteCount bytes) const
{
    const double offset = (static_cast<double>(bytes) - ranges.top()) / ranges.height() * area.height();
    return area.bottom() - std::round(std::clamp(offset, -4.0, area.height() + 4));
}

void StackPainter::fillShape(const BlockShape& shape, const QColor& color) const
{
    for (const BlockShape::Piece& piece : shape.pieces) {
        const QPointF topLeft(across(piece.start), up(piece.base + index.blocks[shape.block].bytes));
        painter.fillRect(QRectF(topLeft, QPointF(across(piece.end), up(piece.base))), color);
    }
}

void StackPainter::strokeShape(const BlockShape& shape, const QColor& color, const QPointF& offset) const
{
    QPolygonF polygon;
    for (const BlockShape::Piece& piece : shape.pieces)
        addStep(polygon, across(piece.start), across(piece.end),
                up(piece.base + index.blocks[shape.block].bytes));
    for (const BlockShape::Piece& piece : std::views::reverse(shape.pieces))
        addStep(polygon, across(piece.end), across(piece.start), up(piece.base));
    painter.setPen(QPen(color, 1));
    painter.setBrush(Qt::NoBrush);
    painter.drawPolygon(polygon.translated(offset));
}

void StackPainter::paintReserved(const BlockStack& stack) const
{
    QPolygonF line;
    for (const BlockStack::Column& column : stack.columns) {
        if (const auto reserved = index.reservedIn(column.start, column.end))
            addStep(line, across(column.start), across(column.end), up(*reserved));
    }
    fillUnderSteps(painter, line, up(0), colors.tint(colors.muted, 0.16));
    painter.setPen(QPen(colors.muted, 1));
    painter.drawPolyline(line);
}

void StackPainter::paintStack(const BlockStack& stack) const
{
    // Each series covers the lower part of the one above it, which leaves no seams.
    for (std::size_t series = index.series.size(); series-- > 0;) {
        QPolygonF line;
        bool holdsAny = false;
        for (const BlockStack::Column& column : stack.columns) {
            addStep(line, across(column.start), across(column.end), up(column.tops[series]));
            holdsAny = holdsAny || column.tops[series] > (series > 0 ? column.tops[series - 1] : 0);
        }
        if (holdsAny)
            fillUnderSteps(painter, line, up(0), colorOfSeries(index, series, colors));
    }
    for (const BlockShape& shape : stack.shapes) {
        const BlockIndex::Block& block = index.blocks[shape.block];
        const QColor color = colorOfSeries(index, block.series, colors);
        const auto shade = static_cast<double>(SplitMix(block.row)() % 4);
        fillShape(shape, colors.tint(color, 0.58 + 0.08 * shade));
        // The outline of a block that jumps at every other pixel would hide it.
        const double width = across(shape.pieces.back().end) - across(shape.pieces.front().start);
        if (width >= 4 * static_cast<double>(shape.pieces.size()))
            strokeShape(shape, color, {});
    }
}

void StackPainter::paintFound(const BlockStack& stack, const std::vector<ByteCount>& found) const
{
    QColor veil = colors.surface;
    veil.setAlpha(175);
    painter.fillRect(area, veil);
    QPolygonF line;
    for (std::size_t column = 0; column < found.size(); ++column) {
        const double height = std::min(up(found[column]), found[column] > 0 ? up(0) - 1 : up(0));
        addStep(line, across(stack.columns[column].start), across(stack.columns[column].end), height);
    }
    fillUnderSteps(painter, line, up(0), colors.accent);
}

void StackPainter::paintBands() const
{
    painter.setFont(textFont(11, QFont::Medium));
    painter.setPen(colors.muted);
    const double ticksTop = area.bottom() + 7 + static_cast<double>(index.bands.size()) * bandHeight;
    painter.drawText(QRectF(2, ticksTop, area.left(), bandHeight), Qt::AlignTop, "Event");
    painter.setFont(textFont(10));
    painter.setPen(colors.text);
    for (std::size_t band = 0; band < index.bands.size(); ++band) {
        const double top = area.bottom() + 3 + static_cast<double>(band) * bandHeight;
        double crowdedUntil = area.left();
        bool isOdd = false;
        for (const BlockIndex::Span& span : index.bands[band]) {
            isOdd = !isOdd;
            const double left = std::max(across(span.start), area.left());
            const double right = std::min(across(span.end), area.right());
            if (right < left || left >= area.right())
                continue;
            // Spans that are too narrow to tell apart merge into a plain strip.
            if (right - left < 4) {
                if (right > crowdedUntil) {
                    crowdedUntil = std::min(left + 4, area.right());
                    painter.fillRect(QRectF(left, top, crowdedUntil - left, bandHeight - 2),
                                     colors.tint(colors.muted, 0.14));
                }
                continue;
            }
            const QRectF place(left, top, right - left - 1, bandHeight - 2);
            painter.fillRect(place,
                             colors.tint(band == 0 ? colors.accent : colors.muted, isOdd ? 0.18 : 0.28));
            painter.drawText(place, Qt::AlignCenter | Qt::TextSingleLine,
                             fittedSpanLabel(span.label, painter.fontMetrics(), qRound(place.width()) - 2));
        }
    }
}

void StackPainter::paintOutline(const BlockShape& shape, bool isBold) const
{
    QColor wash = colors.text;
    wash.setAlpha(isBold ? 70 : 35);
    fillShape(shape, wash);
    strokeShape(shape, colors.text, {});
    // A wide pen is slow on a jagged outline, so a thin one goes round twice.
    if (isBold)
        strokeShape(shape, colors.text, {-1, -1});
}

void StackPainter::paintMoment(Moment moment, ByteCount top) const
{
    const double place = std::floor((across(moment) + across(moment + 1)) / 2) + 0.5;
    if (place < area.left() || place > area.right() + 1)
        return;
    const double bottom = area.bottom() + 1 + static_cast<double>(index.bands.size()) * bandHeight;
    // A solid line would hide a peak that is one pixel wide.
    const double summit = std::clamp(up(top), area.top(), area.bottom());
    painter.setPen(QPen(colors.text, 1, Qt::DotLine));
    painter.drawLine(QLineF(place, summit, place, area.bottom()));
    painter.setPen(QPen(colors.text, 1));
    painter.setBrush(colors.text);
    painter.drawLine(QLineF(place, area.top(), place, summit));
    painter.drawLine(QLineF(place, area.bottom(), place, bottom));
    if (summit == up(top))
        painter.drawLine(QLineF(place - 5, summit, place + 5, summit));
    painter.drawPolygon(
        QPolygonF({{place - 4, area.top() - 5}, {place + 4, area.top() - 5}, {place, area.top()}}));
}

} // namespace tensorbench::ui
