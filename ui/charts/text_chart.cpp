// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/report/cells.h"
#include "ui/charts/chart_options.h"
#include "ui/charts/chart_view.h"
#include "ui/support/strings.h"
#include "ui/support/widgets.h"

#include <QAbstractTextDocumentLayout>
#include <QMouseEvent>
#include <QPlainTextEdit>
#include <QTextBlock>
#include <QToolTip>

namespace tensorbench::ui {
namespace {

constexpr std::size_t mostTextPieces = 10'000;
constexpr int textCaptionHeight = 22;

/// A running text whose pieces are shaded by a number. It shows one series at a time: the first, or the one
/// that is picked in a table that it follows.
class TextChart : public ChartView {
public:
    TextChart() : m_text(new QPlainTextEdit), m_caption(new ElidedLabel({}, "small"))
    {
        setRole(m_text, "plain");
        m_text->setAccessibleName("Text");
        m_text->setReadOnly(true);
        m_text->setUndoRedoEnabled(false);
        m_text->setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
        m_text->setAcceptDrops(false);
        m_text->viewport()->setAcceptDrops(false);
        m_text->viewport()->setMouseTracking(true);
        m_text->viewport()->installEventFilter(this);
        QVBoxLayout* column = makeColumn(this, 0, 2);
        column->addWidget(m_text, 1);
        column->addWidget(m_caption);
    }

    /// The height is fixed, so that the table below stays under the mouse as rows are picked.
    QSize sizeHint() const override { return {600, 190}; }

    QString usage() const override { return "Click a point or a row to see its text. Hover for values."; }

    void followRow(const std::string& name, int row) override
    {
        const TableRef followed{table().report, name};
        if (row < 0 || !optionNames(chart(), "follows", name))
            return;
        showSeries(followed.cell(row, followed.get().columnIndex(chart().series)));
    }

    void markRow(int row) override
    {
        if (row < 0)
            return;
        if (const Json& series = cellIn(row, chart().series); series != m_series)
            showSeries(series);
        const auto piece =
            std::ranges::lower_bound(m_pieces, static_cast<std::size_t>(row), {}, &Piece::lastRow);
        if (piece == m_pieces.end())
            return;
        QTextCursor cursor(m_text->document());
        cursor.setPosition(piece == m_pieces.begin() ? 0 : std::prev(piece)->end);
        cursor.setPosition(piece->end, QTextCursor::KeepAnchor);
        m_text->setTextCursor(cursor);
    }

protected:
    bool refresh(Change change) override
    {
        showSeries(change == Change::RowsAdded && !m_series.is_null() ? m_series : cellIn(0, chart().series));
        return true;
    }

    void restyle() override
    {
        m_text->clear();
        m_pieces = write(*m_text->document());
        m_caption->setText(caption());
    }

    void draw(Canvas& canvas, const QSize& size) override
    {
        QTextDocument page;
        write(page);
        page.setTextWidth(size.width());
        QPainter& painter = canvas.painter();
        page.drawContents(&painter, QRectF(0, 0, size.width(), size.height() - textCaptionHeight));
        painter.setFont(textFont(11));
        painter.setPen(colors().muted);
        painter.drawText(QRect({}, size), Qt::AlignBottom, caption());
    }

    int pageHeight(int width) const override
    {
        constexpr int mostLines = 24;
        QTextDocument page;
        write(page);
        page.setTextWidth(width);
        int lines = 0;
        qreal bottom = 0;
        for (QTextBlock block = page.begin(); block.isValid() && lines < mostLines; block = block.next()) {
            const qreal top = page.documentLayout()->blockBoundingRect(block).top();
            for (int line = 0; line < block.layout()->lineCount() && lines < mostLines; ++line, ++lines)
                bottom = top + block.layout()->lineAt(line).rect().bottom();
        }
        return qCeil(bottom) + textCaptionHeight;
    }

    bool eventFilter(QObject*, QEvent* event) override
    {
        if (event->type() != QEvent::MouseMove)
            return false;
        const auto* mouse = static_cast<const QMouseEvent*>(event);
        const QPoint point = mouse->position().toPoint();
        // The cursor goes to the nearest gap between characters, which may follow the one under the mouse.
        const QTextCursor cursor = m_text->cursorForPosition(point);
        const int position = cursor.position() - (point.x() < m_text->cursorRect(cursor).x() ? 1 : 0);
        const auto piece = std::ranges::upper_bound(m_pieces, position, {}, &Piece::end);
        QStringList lines;
        if (piece != m_pieces.end()) {
            const auto columns = withDetails(columnsNamed(table().get(), chart().y), chart(), table().get());
            lines << "“" + toQt(exactCell(cellIn(piece->lastRow, chart().x))) + "”";
            for (std::size_t row = piece->firstRow; row <= std::min(piece->lastRow, piece->firstRow + 8);
                 ++row)
                lines << describeCells(row, columns);
        }
        QToolTip::showText(mouse->globalPosition().toPoint(), plainToolTip(lines.join('\n')), this);
        return false;
    }

private:
    /// A row without text of its own joins the next one, and adds its value.
    struct Piece {
        int end; ///< In the document.
        std::size_t firstRow, lastRow;
    };

    const Json& cellIn(std::size_t row, const std::string& column) const
    {
        return table().cell(row, table().get().columnIndex(column));
    }

    void showSeries(const Json& series)
    {
        m_series = series;
        restyle();
    }

    double maximum() const
    {
        const double given = cellNumber(chart().options.value("maximum", Json()));
        return given > 0 ? given : 1;
    }

    QTextCharFormat formatFor(std::optional<double> value) const
    {
        constexpr double strongest = 0.7;
        constexpr double shades = 32;
        QTextCharFormat format;
        format.setForeground(value ? colors().text : colors().muted);
        if (value) {
            const double share = std::isnan(*value) ? 1 : std::clamp(*value / maximum(), 0.0, 1.0);
            format.setBackground(
                colors().tint(colors().bad, strongest * std::round(share * shades) / shades));
        }
        return format;
    }

    std::vector<Piece> write(QTextDocument& document) const
    {
        constexpr qsizetype longestPiece = 200;
        document.setDefaultFont(codeFont(13));
        const auto series = table().get().columnIndex(chart().series);
        QTextCursor cursor(&document);
        cursor.beginEditBlock();
        std::vector<Piece> pieces;
        std::optional<std::size_t> firstRow;
        std::optional<double> value;
        for (std::size_t row = 0; row < table().get().rows.size() && pieces.size() < mostTextPieces; ++row) {
            if (table().cell(row, series) != m_series)
                continue;
            firstRow = firstRow.value_or(row);
            if (const Json& cell = cellIn(row, chart().y.empty() ? "" : chart().y.front()); !cell.is_null())
                value = value.value_or(0) + cellNumber(cell);
            QString text = boundedText(toQt(exactCell(cellIn(row, chart().x))), longestPiece);
            if (text.isEmpty())
                continue;
            cursor.insertText(text.replace('\n', "↵\n"), formatFor(std::exchange(value, std::nullopt)));
            pieces.push_back({cursor.position(), *std::exchange(firstRow, std::nullopt), row});
        }
        cursor.endEditBlock();
        return pieces;
    }

    QString caption() const
    {
        QStringList parts;
        if (const auto series = table().get().columnIndex(chart().series); series)
            parts << toQt(columnTitle(table().get().columns[*series]) + " " + exactCell(m_series) + ".");
        if (m_pieces.empty())
            return (parts << toQt(textOption(chart(), "absent"))).join(' ');
        const Column value = valueColumn(table().get(), columnsNamed(table().get(), chart().y));
        parts << QString("%1 is shaded from 0 to %2. Grey text has none.")
                     .arg(toQt(columnTitle(value)), toQt(displayCell(maximum(), value.unit)));
        if (m_pieces.size() == mostTextPieces)
            parts << QString("The first %1 pieces are shown.").arg(mostTextPieces);
        return parts.join(' ');
    }

    QPlainTextEdit* m_text;
    QLabel* m_caption;
    Json m_series; ///< The one on view.
    std::vector<Piece> m_pieces;
};

} // namespace

std::unique_ptr<ChartView> makeTextChart()
{
    return std::make_unique<TextChart>();
}

} // namespace tensorbench::ui
