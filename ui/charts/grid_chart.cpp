// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/grid_chart.h"

#include "core/base/documents.h"
#include "core/report/cells.h"
#include "ui/charts/chart_options.h"
#include "ui/support/icons.h"
#include "ui/support/strings.h"

#include <QKeyEvent>
#include <QToolTip>

#include <algorithm>
#include <cmath>

namespace tensorbench::ui {
namespace {

constexpr double gridGap = 6, gridPadding = 10, gridRadius = 6;
constexpr double gridHeaderHeight = 28, gridLineHeight = 19, gridFooterHeight = 20;

/// A page is narrower than a window, so the grid is laid out at this width and then scaled down.
constexpr int narrowestPrintedGrid = 840;

QFont gridValueFont(const GridLayout::Cell& cell, int index, int valuesPerLine)
{
    if (!cell.hasResult() || index >= valuesPerLine)
        return textFont(12);
    return index == 0 ? textFont(15, QFont::DemiBold) : textFont(13, QFont::Medium);
}

/// The width at which the cell has room for two values on each line.
double widthForPairs(const GridLayout& grid, const GridLayout::Cell& cell)
{
    double widest = 0, line = 0;
    for (int index = 0; index < std::ssize(cell.values); ++index) {
        if (index % 2 == 0)
            line = index == 0 && !cell.note.empty() ? 18 : 0;
        line += QFontMetricsF(gridValueFont(cell, index, 2))
                    .horizontalAdvance(toQt(grid.phrase(cell, index)).left(100));
        widest = std::max(widest, line);
    }
    return widest + 2 * gridPadding + gridGap + 8;
}

/// Returns the width that the text took.
double drawElided(QPainter& painter, const QRectF& area, Qt::Alignment side, const QString& text,
                  const QFont& font, const QColor& color)
{
    const QFontMetricsF metrics(font);
    const QString shown = metrics.elidedText(text.left(400).simplified(), Qt::ElideRight, area.width());
    painter.setFont(font);
    painter.setPen(color);
    painter.drawText(area, static_cast<int>(side | Qt::AlignVCenter), shown);
    return metrics.horizontalAdvance(shown);
}

} // namespace

GridChart::GridChart()
{
    setFocusPolicy(Qt::StrongFocus);
}

bool GridChart::opensTool() const
{
    return !textOption(chart(), "tool").empty();
}

QString GridChart::usage() const
{
    return opensTool() ? "Click a cell to open it, or move with the arrow keys and press Enter."
                       : "Point at a cell for its details, or move with the arrow keys.";
}

bool GridChart::refresh(Change)
{
    m_grid = GridLayout(chart(), table().get());
    m_shadeColumn = table().get().columnIndex(textOption(chart(), "shade"));
    m_least = INFINITY;
    m_most = -INFINITY;
    for (const auto& [place, cell] : m_grid.cells) {
        if (const double value = shadeValue(cell); std::isfinite(value)) {
            m_least = std::min(m_least, value);
            m_most = std::max(m_most, value);
        }
    }
    const QFontMetricsF labels(textFont(13, QFont::DemiBold)), notes(textFont(11));
    m_labelWidth = 0;
    for (const GridLayout::Header& row : m_grid.rows)
        m_labelWidth = std::max({m_labelWidth, labels.horizontalAdvance(toQt(row.label).left(100)),
                                 notes.horizontalAdvance(toQt(row.note).left(100))});
    constexpr std::size_t mostFootnotes = 4, longestInCell = 60;
    m_pairWidth = 0;
    m_footnotes.clear();
    for (const auto& [place, cell] : m_grid.cells) {
        m_pairWidth = std::max(m_pairWidth, widthForPairs(m_grid, cell));
        const std::pair footnote(cell.hasResult(), toQt(cell.note));
        if (cell.note.size() > (cell.hasResult() ? 0 : longestInCell) && m_footnotes.size() < mostFootnotes &&
            std::ranges::count(m_footnotes, footnote) == 0)
            m_footnotes.push_back(footnote);
    }
    if (m_current &&
        (m_current->first >= std::ssize(m_grid.rows) || m_current->second >= std::ssize(m_grid.columns)))
        m_current.reset();
    updateGeometry();
    update();
    return true;
}

QRectF GridChart::Geometry::box(const Place& place) const
{
    return {origin + QPointF(place.second * pitch.width(), place.first * pitch.height()),
            pitch - QSizeF(gridGap, gridGap)};
}

GridChart::Geometry GridChart::geometryFor(int width) const
{
    const double left = std::ceil(std::min(m_labelWidth + 18, width / 4.0));
    const double columnWidth =
        std::floor((width - left + gridGap - 3) / std::max<double>(std::ssize(m_grid.columns), 1));
    const int valuesPerLine = columnWidth >= m_pairWidth ? 2 : 1;
    const auto lines = std::max<std::ptrdiff_t>((std::ssize(m_grid.measures) - 1) / valuesPerLine + 1, 2);
    return {{left, gridHeaderHeight}, {columnWidth, lines * gridLineHeight + 14 + gridGap}, valuesPerLine};
}

QRectF GridChart::captionArea(int width) const
{
    return {0, geometryFor(width).box({static_cast<int>(m_grid.rows.size()), 0}).top(),
            static_cast<double>(width), gridFooterHeight};
}

int GridChart::heightForWidth(int width) const
{
    return qCeil(captionArea(width).bottom() + static_cast<double>(m_footnotes.size()) * gridFooterHeight);
}

int GridChart::pageHeight(int width) const
{
    const int laidOut = std::max(width, narrowestPrintedGrid);
    return qCeil(static_cast<double>(heightForWidth(laidOut)) * width / laidOut);
}

const GridLayout::Cell* GridChart::cellAt(const std::optional<Place>& place) const
{
    return place && m_grid.cells.contains(*place) ? &m_grid.cells.at(*place) : nullptr;
}

std::optional<GridChart::Place> GridChart::placeAt(const QPointF& position) const
{
    const Geometry geometry = geometryFor(width());
    for (const auto& [place, cell] : m_grid.cells) {
        if (geometry.box(place).contains(position))
            return place;
    }
    return std::nullopt;
}

double GridChart::shadeValue(const GridLayout::Cell& cell) const
{
    return cell.hasResult() ? cellNumber(table().cell(cell.tableRow, m_shadeColumn)) : NAN;
}

QColor GridChart::shadeFor(double value) const
{
    if (!std::isfinite(value))
        return colors().tint(colors().accent, 0.07);
    // Ratios matter more than differences, where the values allow them.
    double share = m_most <= m_least ? 0.5
                   : m_least > 0     ? std::log(value / m_least) / std::log(m_most / m_least)
                                     : (value - m_least) / (m_most - m_least);
    share = std::isfinite(share) ? std::clamp(share, 0.0, 1.0) : 0.5;
    return colors().tint(colors().accent,
                         0.09 + 0.29 * (flagOption(chart(), "lower_is_better") ? 1 - share : share));
}

void GridChart::paintHeaders(QPainter& painter, const Geometry& geometry) const
{
    const QFont labelFont = textFont(13, QFont::DemiBold);
    for (int column = 0; column < std::ssize(m_grid.columns); ++column) {
        const GridLayout::Header& header = m_grid.columns[column];
        const QRectF box = geometry.box({0, column});
        QRectF area(box.left() + gridPadding, 0, box.width() - gridPadding, gridHeaderHeight - gridGap);
        const double taken =
            drawElided(painter, area, Qt::AlignLeft, toQt(header.label), labelFont, colors().text);
        drawElided(painter, area.adjusted(taken + 8, 1, 0, 0), Qt::AlignLeft, toQt(header.note), textFont(11),
                   colors().muted);
    }
    for (int row = 0; row < std::ssize(m_grid.rows); ++row) {
        const GridLayout::Header& header = m_grid.rows[row];
        const double middle = geometry.box({row, 0}).center().y();
        const QRectF area(0, middle - (header.note.empty() ? 9 : 17), geometry.origin.x() - gridGap, 18);
        drawElided(painter, area, Qt::AlignLeft, toQt(header.label), labelFont, colors().text);
        drawElided(painter, area.translated(0, 17), Qt::AlignLeft, toQt(header.note), textFont(11),
                   colors().muted);
    }
}

void GridChart::paintCell(QPainter& painter, const GridLayout::Cell& cell, const QRectF& box,
                          int valuesPerLine) const
{
    painter.setPen(Qt::NoPen);
    painter.setBrush(cell.hasResult() ? shadeFor(shadeValue(cell)) : colors().tint(colors().muted, 0.06));
    painter.drawRoundedRect(box, gridRadius, gridRadius);
    const QRectF inner = box.adjusted(gridPadding, 7, -gridPadding, -7);
    const QFont plain = textFont(12);
    const auto isEmpty = [](const std::string& value) { return value.empty(); };
    if (std::ranges::all_of(cell.values, isEmpty)) {
        // Wrapping leaves part of each line unused.
        const double room = inner.width() * (std::floor(inner.height() / 16) - 0.3);
        painter.setFont(plain);
        painter.setPen(colors().muted);
        painter.drawText(
            inner, Qt::AlignVCenter | Qt::TextWordWrap,
            QFontMetricsF(plain).elidedText(toQt(cell.note).left(400).simplified(), Qt::ElideRight, room));
        return;
    }
    QRectF rest;
    for (int index = 0; index < std::ssize(cell.values); ++index) {
        const int line = index / valuesPerLine;
        const bool startsLine = index % valuesPerLine == 0;
        if (startsLine)
            rest = {inner.left(), inner.top() + line * gridLineHeight, inner.width(), gridLineHeight};
        const bool isHeadline = cell.hasResult() && line == 0;
        const QString text = toQt(index == 0 && !cell.hasResult() ? cell.note : m_grid.phrase(cell, index));
        const QColor color = isHeadline         ? colors().text
                             : cell.hasResult() ? blend(colors().muted, colors().text, 0.45)
                                                : colors().muted;
        const QFont font = gridValueFont(cell, index, valuesPerLine);
        rest.setLeft(
            rest.left() + 5 +
            drawElided(painter, rest, startsLine ? Qt::AlignLeft : Qt::AlignRight, text, font, color));
        if (index == 0 && cell.hasResult() && !cell.note.empty()) {
            paintIcon(painter, "warning", QRectF(rest.left(), rest.top() + 2, 15, 15), colors().caution);
            rest.setLeft(rest.left() + 18);
        }
    }
}

void GridChart::paintMark(QPainter& painter, const QString& mark, const QRectF& box) const
{
    painter.setPen(QPen(colors().good, 2));
    painter.setBrush(Qt::NoBrush);
    painter.drawRoundedRect(box, gridRadius, gridRadius);
    const QFont font = textFont(10, QFont::DemiBold);
    const double width = std::min(QFontMetricsF(font).horizontalAdvance(mark.left(100)) + 14, box.width());
    const QRectF badge(box.right() - gridPadding - width, box.top() - 8, width, 15);
    painter.setPen(Qt::NoPen);
    painter.setBrush(colors().good);
    painter.drawRoundedRect(badge, 7.5, 7.5);
    drawElided(painter, badge, Qt::AlignHCenter, mark, font, colors().surface);
}

void GridChart::paintFooter(QPainter& painter, const QRectF& area) const
{
    QRectF rest = area;
    if (m_shadeColumn && m_least < m_most) {
        constexpr int swatches = 5;
        constexpr double swatchWidth = 12;
        const bool isReversed = flagOption(chart(), "lower_is_better");
        const QColor palest = shadeFor(isReversed ? m_most : m_least);
        const QColor strongest = shadeFor(isReversed ? m_least : m_most);
        for (int index = swatches - 1; index >= 0; --index) {
            rest.setRight(rest.right() - swatchWidth);
            painter.fillRect(QRectF(rest.right() - 3, rest.center().y() - 5, swatchWidth, 10),
                             blend(palest, strongest, index / (swatches - 1.0)));
        }
        const std::string key = textOption(chart(), "shade_title");
        rest.setRight(rest.right() - 9);
        rest.setRight(rest.right() - 12 -
                      drawElided(painter, rest, Qt::AlignRight,
                                 toQt(key.empty() ? columnTitle(table().get().columns[*m_shadeColumn]) : key),
                                 textFont(11), colors().muted));
    }
    drawElided(painter, rest, Qt::AlignLeft, toQt(m_grid.caption), textFont(11), colors().muted);
    for (const auto& [isWarning, note] : m_footnotes) {
        rest = area.translated(0, rest.bottom() - area.top());
        if (isWarning) {
            paintIcon(painter, "warning", QRectF(rest.left(), rest.center().y() - 7, 13, 13),
                      colors().caution);
            rest.setLeft(rest.left() + 18);
        }
        drawElided(painter, rest, Qt::AlignLeft, note, textFont(11), colors().muted);
    }
}

void GridChart::paintGrid(QPainter& painter, int width) const
{
    painter.setRenderHint(QPainter::Antialiasing);
    const Geometry geometry = geometryFor(width);
    paintHeaders(painter, geometry);
    for (int row = 0; row < std::ssize(m_grid.rows); ++row) {
        for (int column = 0; column < std::ssize(m_grid.columns); ++column) {
            const QRectF box = geometry.box({row, column});
            if (const GridLayout::Cell* cell = cellAt(Place(row, column))) {
                paintCell(painter, *cell, box, geometry.valuesPerLine);
                continue;
            }
            painter.setPen(QPen(colors().border, 1, Qt::DashLine));
            painter.setBrush(Qt::NoBrush);
            painter.drawRoundedRect(box.adjusted(0.5, 0.5, -0.5, -0.5), gridRadius, gridRadius);
        }
    }
    // A badge overlaps the cell above it.
    for (const auto& [place, cell] : m_grid.cells) {
        if (!cell.mark.empty())
            paintMark(painter, toQt(cell.mark), geometry.box(place));
    }
    paintFooter(painter, captionArea(width));
}

void GridChart::draw(Canvas& canvas, const QSize& size)
{
    const int laidOut = std::max(size.width(), narrowestPrintedGrid);
    const double scale = static_cast<double>(size.width()) / laidOut;
    canvas.painter().scale(scale, scale);
    paintGrid(canvas.painter(), laidOut);
}

void GridChart::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    // The table may have been started again since the last refresh.
    if (m_shadeColumn && *m_shadeColumn >= table().get().columns.size())
        m_shadeColumn.reset();
    paintGrid(painter, width());
    painter.setBrush(Qt::NoBrush);
    for (const auto& [place, thickness] :
         {std::pair(m_hovered, 1.0), std::pair(m_current, hasFocus() ? 2.0 : 1.0)}) {
        if (!place)
            continue;
        painter.setPen(QPen(colors().accent, thickness));
        painter.drawRoundedRect(boxOf(*place).adjusted(1.5, 1.5, -1.5, -1.5), gridRadius - 1, gridRadius - 1);
    }
}

QString GridChart::describeCell(const Place& place) const
{
    QStringList lines{toQt(m_grid.rows[place.first].label + ", " + m_grid.columns[place.second].label)};
    if (const GridLayout::Cell* cell = cellAt(place)) {
        const auto columns = withDetails(columnsNamed(table().get(), chart().y), chart(), table().get());
        lines << toQt(cell->mark) << toQt(cell->note) << describeCells(cell->tableRow, columns);
    }
    lines.removeAll(QString(""));
    return lines.join('\n');
}

void GridChart::markRow(int row)
{
    m_current.reset();
    for (const auto& [place, cell] : m_grid.cells) {
        if (std::cmp_equal(cell.tableRow, row))
            m_current = place;
    }
    update();
}

void GridChart::moveTo(const Place& place)
{
    m_current = place;
    setAccessibleDescription(describeCell(place));
    update();
    const GridLayout::Cell* cell = cellAt(place);
    emit rowPicked(cell ? static_cast<int>(cell->tableRow) : -1);
}

void GridChart::open(const Place& place)
{
    catchUp();
    const GridLayout::Cell* cell = cellAt(place);
    if (!cell || !opensTool())
        return;
    const Json &shared = memberOf(chart().options, "parameters"),
               &own = memberOf(chart().options, "activate");
    Json parameters = shared.is_object() ? shared : Json::object();
    for (const auto& [name, column] : own.items()) {
        const Json& value = table().cell(cell->tableRow, table().get().columnIndex(exactCell(column)));
        if (own.is_object() && !value.is_null())
            parameters[name] = value;
    }
    emit toolRequested(textOption(chart(), "tool"), parameters);
}

void GridChart::mouseMoveEvent(QMouseEvent* event)
{
    const std::optional<Place> place = placeAt(event->position());
    if (std::exchange(m_hovered, place) == place)
        return;
    setCursor(place && opensTool() ? Qt::PointingHandCursor : Qt::ArrowCursor);
    const QPoint below = place ? mapToGlobal(boxOf(*place).bottomLeft().toPoint()) - QPoint(0, 12) : QPoint();
    QToolTip::showText(below, place ? plainToolTip(describeCell(*place)) : QString(), this);
    update();
}

void GridChart::leaveEvent(QEvent*)
{
    m_hovered.reset();
    update();
}

void GridChart::mousePressEvent(QMouseEvent* event)
{
    m_pressed = event->button() == Qt::LeftButton ? placeAt(event->position()) : std::nullopt;
    if (m_pressed)
        moveTo(*m_pressed);
}

void GridChart::mouseReleaseEvent(QMouseEvent* event)
{
    if (const auto pressed = std::exchange(m_pressed, std::nullopt);
        pressed && pressed == placeAt(event->position()))
        open(*pressed);
}

void GridChart::focusInEvent(QFocusEvent* event)
{
    if (!m_current && !m_grid.cells.empty() && event->reason() != Qt::MouseFocusReason) {
        const auto marked =
            std::ranges::find_if(m_grid.cells, [](const auto& each) { return !each.second.mark.empty(); });
        m_current = (marked == m_grid.cells.end() ? m_grid.cells.begin() : marked)->first;
        setAccessibleDescription(describeCell(*m_current));
    }
    update();
}

void GridChart::keyPressEvent(QKeyEvent* event)
{
    if (m_grid.rows.empty() || m_grid.columns.empty())
        return FittedChart::keyPressEvent(event);
    const int lastRow = static_cast<int>(m_grid.rows.size()) - 1;
    const int lastColumn = static_cast<int>(m_grid.columns.size()) - 1;
    const auto [row, column] = m_current.value_or(Place());
    switch (event->key()) {
    case Qt::Key_Up:
        return moveTo({std::max(row - 1, 0), column});
    case Qt::Key_Down:
        return moveTo({std::min(row + 1, lastRow), column});
    case Qt::Key_Left:
        return moveTo({row, std::max(column - 1, 0)});
    case Qt::Key_Right:
        return moveTo({row, std::min(column + 1, lastColumn)});
    case Qt::Key_Home:
        return moveTo({0, 0});
    case Qt::Key_End:
        return moveTo({lastRow, lastColumn});
    case Qt::Key_Return:
    case Qt::Key_Enter:
    case Qt::Key_Space:
        return open({row, column});
    default:
        FittedChart::keyPressEvent(event);
    }
}

} // namespace tensorbench::ui
