// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/export/page_flow.h"

#include "core/report/cells.h"
#include "ui/support/strings.h"
#include "ui/support/theme.h"

#include <QTextLayout>

#include <numeric>

namespace tensorbench::ui {
namespace {

constexpr QSize a4Pixels(794, 1123);
constexpr int pageMargin = 52;
constexpr double cellPadding = 5;

QStringList wrapText(QString text, const QFont& font, double width)
{
    QTextOption option;
    option.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
    // A word joiner after each hyphen keeps a flag such as --lora-targets on one line.
    constexpr QChar wordJoiner(0x2060);
    text.replace('-', QString('-') + wordJoiner);
    QTextLayout layout(text.replace('\n', QChar::LineSeparator), font);
    layout.setTextOption(option);
    QStringList lines;
    layout.beginLayout();
    for (QTextLine line = layout.createLine(); line.isValid(); line = layout.createLine()) {
        line.setLineWidth(width);
        lines
            << text.mid(line.textStart(), line.textLength()).remove(QChar::LineSeparator).remove(wordJoiner);
    }
    layout.endLayout();
    return lines;
}

/// A table's text, measured to fit the page.
class SetTable {
public:
    SetTable(const Table& table, std::size_t rowCount)
        : m_numeric(table.columns.size(), true), m_rows(rowCount + 1)
    {
        constexpr qsizetype longestCell = 1500;
        for (std::size_t column = 0; column < table.columns.size(); ++column) {
            m_rows[0] << toQt(columnTitle(table.columns[column]));
            for (std::size_t row = 0; row < rowCount; ++row) {
                const Json& cell = table.rows[row][column];
                m_rows[row + 1] << toQt(displayCell(cell, table.columns[column].unit)).left(longestCell);
                m_numeric[column] = m_numeric[column] && !cell.is_boolean() &&
                                    (cell.is_null() || !std::isnan(cellNumber(cell)));
            }
        }
        for (m_pixels = 10; measure() > PageFlow::width && m_pixels > 8;)
            --m_pixels;
    }

    double naturalWidth() const { return std::accumulate(m_widths.begin(), m_widths.end(), 0.0); }
    int lineHeight() const { return m_pixels + 3; }

    /// Spare room is shared out. Missing room is taken from the widest columns, which then wrap.
    void fitTo(double total)
    {
        const double spare = total - naturalWidth();
        const auto count = static_cast<double>(m_widths.size());
        const bool hasTitles = !m_rows[0].join("").isEmpty();
        for (double& width : m_widths)
            width += hasTitles ? std::max(0.0, spare / count) : 0;
        if (!hasTitles && spare > 0)
            m_widths.front() += std::clamp(120 - m_widths.front(), 0.0, spare);
        if (!hasTitles && spare > 0)
            m_widths.back() += total - naturalWidth();
        for (double limit = total; naturalWidth() > total + 0.5; limit *= 0.98) {
            for (double& width : m_widths)
                width = std::min(width, limit);
        }
    }

    /// Row 0 is the header.
    std::vector<QStringList> linesOf(std::size_t row) const
    {
        constexpr qsizetype mostLines = 30;
        const QFontMetricsF metrics(fontOf(row));
        std::vector<QStringList> cells;
        for (qsizetype column = 0; column < m_rows[row].size(); ++column) {
            const QString& text = m_rows[row][column];
            const double room = m_widths[column] - 2 * cellPadding + 0.5;
            const bool fits = !text.contains('\n') && metrics.horizontalAdvance(text) <= room;
            cells.push_back(fits ? QStringList(text.isEmpty() ? 0 : 1, text)
                                 : wrapText(text, fontOf(row), room).mid(0, mostLines));
        }
        return cells;
    }

    int heightOf(std::size_t row) const
    {
        qsizetype lines = row == 0 ? 0 : 1;
        for (const QStringList& cell : linesOf(row))
            lines = std::max(lines, cell.size());
        return lines == 0 ? 0 : static_cast<int>(lines) * lineHeight() + 4;
    }

    /// Returns the height.
    int draw(QPainter& painter, std::size_t row, QPointF corner) const
    {
        const int height = heightOf(row);
        const Theme& colors = lightTheme();
        painter.fillRect(QRectF(corner.x(), corner.y() + height - 0.5, naturalWidth(), 0.5),
                         row == 0 ? colors.muted : colors.grid);
        painter.setFont(fontOf(row));
        painter.setPen(row == 0 ? colors.muted : colors.text);
        const std::vector<QStringList> cells = linesOf(row);
        for (std::size_t column = 0; column < cells.size(); corner.rx() += m_widths[column++]) {
            QRectF line(corner + QPointF(cellPadding, 2),
                        QSizeF(m_widths[column] - 2 * cellPadding, lineHeight()));
            for (const QString& text : cells[column]) {
                painter.drawText(
                    line, Qt::TextDontClip | (m_numeric[column] ? Qt::AlignRight : Qt::AlignLeft), text);
                line.translate(0, lineHeight());
            }
        }
        return height;
    }

private:
    QFont fontOf(std::size_t row) const
    {
        return textFont(m_pixels, row == 0 ? QFont::DemiBold : QFont::Normal);
    }

    double measure()
    {
        m_widths.assign(m_numeric.size(), 0);
        for (std::size_t row = 0; row < m_rows.size(); ++row) {
            const QFontMetricsF metrics(fontOf(row));
            for (qsizetype column = 0; column < m_rows[row].size(); ++column) {
                // A header may wrap between its words.
                const QString& text = m_rows[row][column];
                for (const QString& piece : text.split(row == 0 && m_pixels < 10 ? ' ' : '\n'))
                    m_widths[column] =
                        std::max(m_widths[column], metrics.horizontalAdvance(piece) + 2 * cellPadding);
            }
        }
        return naturalWidth();
    }

    std::vector<bool> m_numeric;
    std::vector<QStringList> m_rows;
    std::vector<double> m_widths;
    int m_pixels = 10;
};

} // namespace

PageFlow::PageFlow(const QString& title) : m_title(title), m_file(title, a4Pixels)
{
    drawFooter();
}

void PageFlow::drawFooter()
{
    QPainter& painter = canvas().painter();
    const QRect line(pageMargin, a4Pixels.height() - pageMargin + 4, width, 14);
    painter.setFont(textFont(9));
    painter.setPen(lightTheme().muted);
    painter.drawText(
        line, Qt::AlignLeft,
        painter.fontMetrics().elidedText("Tensorbench  ·  " + m_title, Qt::ElideRight, width - 80));
    painter.drawText(line, Qt::AlignRight, QString("Page %1").arg(m_page));
}

void PageFlow::makeRoom(int height)
{
    if (m_used == 0 || m_used + height <= pageRoom)
        return;
    m_file.newPage();
    ++m_page;
    m_used = 0;
    drawFooter();
}

QRect PageFlow::take(int height)
{
    makeRoom(height);
    const int top = pageMargin + std::exchange(m_used, m_used + height);
    return {pageMargin, top, width, height};
}

void PageFlow::paragraph(const QString& text, const QFont& font, const QColor& color)
{
    QPainter& painter = canvas().painter();
    // Breaking a line takes time quadratic in its length.
    QStringList lines = text.split('\n');
    for (QString& line : lines)
        line = boundedText(line);
    for (const QString& line : wrapText(lines.join('\n'), font, width)) {
        const QRect place = take(qRound(font.pixelSize() * 1.38));
        painter.setFont(font);
        painter.setPen(color);
        painter.drawText(place, Qt::TextDontClip | Qt::TextExpandTabs, line);
    }
}

void PageFlow::heading(const QString& text, int keptWith)
{
    skip(18);
    makeRoom(22 + keptWith);
    paragraph(text, textFont(13, QFont::DemiBold), lightTheme().text);
    skip(4);
}

void PageFlow::table(const Table& table)
{
    const std::size_t rowCount = table.rows.size();
    constexpr int gap = 22;
    if (table.columns.empty() || rowCount == 0)
        return;
    const std::size_t fewRows = columnTitle(table.columns[0]).empty() ? 3 : 16;
    SetTable set(table, rowCount);
    const int fitting = std::clamp(static_cast<int>((width + gap) / (set.naturalWidth() + gap)), 1, 4);
    const int strips = rowCount > fewRows ? fitting : 1;
    const int stride = (width + gap) / strips;
    set.fitTo(stride - gap);
    for (std::size_t next = 1; next <= rowCount;) {
        makeRoom(set.heightOf(0) + set.heightOf(next));
        const std::size_t share = (rowCount - next) / strips + 1;
        int deepest = m_used;
        for (int strip = 0; strip < strips && next <= rowCount; ++strip) {
            int used = m_used;
            const auto draw = [&](std::size_t row) {
                used += set.draw(canvas().painter(), row,
                                 QPointF(pageMargin + strip * stride, pageMargin + used));
            };
            draw(0);
            const std::size_t end = std::min(next + share, rowCount + 1);
            do
                draw(next++);
            while (next < end && used + set.heightOf(next) <= pageRoom);
            deepest = std::max(deepest, used);
        }
        m_used = deepest;
    }
}

} // namespace tensorbench::ui
