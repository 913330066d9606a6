// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/forms/grid_field.h"

#include "core/report/cells.h"
#include "ui/support/strings.h"
#include "ui/support/widgets.h"

#include <QAction>
#include <QApplication>
#include <QClipboard>
#include <QHeaderView>
#include <QRegularExpression>
#include <QScopedValueRollback>
#include <QTableWidget>

namespace tensorbench::ui {
namespace {

constexpr std::size_t mostSuggestedRows = 5000;
constexpr std::size_t longestGridText = 1'000'000;

/// Between tabs or semicolons, digits may be grouped: "1,000,000". Ambiguous text, such as "1.000" or
/// "1,460,16", stays in one cell for the tool to judge.
QStringList splitCells(const QString& line, QChar separator)
{
    static const QRegularExpression separators(R"(,?\s+)");
    static const QRegularExpression grouped(R"(^\d{1,3}([,'\s]\d{3})+$|^\d{1,3}(\.\d{3}){2,}$)",
                                            QRegularExpression::UseUnicodePropertiesOption);
    static const QRegularExpression notDigit(R"(\D)");
    if (separator.isNull())
        return line.split(separators, Qt::SkipEmptyParts);
    QStringList cells = line.split(separator);
    for (QString& cell : cells) {
        cell = cell.trimmed();
        if (grouped.match(cell).hasMatch())
            cell.remove(notDigit);
    }
    return cells;
}

std::vector<QStringList> splitRows(const QString& text)
{
    static const QRegularExpression lineEnds(R"([\r\n]+)");
    static const QRegularExpression innerSemicolon(R"(;[ ]*\d)");
    const QChar separator = text.contains('\t')             ? QChar('\t')
                            : text.contains(innerSemicolon) ? QChar(';')
                                                            : QChar();
    std::vector<QStringList> rows;
    for (QString& line : text.split(lineEnds)) {
        if (!line.trimmed().isEmpty())
            rows.push_back(splitCells(separator.isNull() ? line.replace(';', ' ') : line, separator));
    }
    return rows;
}

/// The widget takes memory for every cell of the rectangle, filled or not.
bool fitsGrid(const std::vector<QStringList>& rows)
{
    constexpr std::size_t mostRows = 20'000;
    constexpr qsizetype mostColumns = 16;
    return rows.size() <= mostRows &&
           std::ranges::all_of(rows, [](const QStringList& row) { return row.size() <= mostColumns; });
}

bool holdsOnlyNumbers(const std::vector<QStringList>& rows)
{
    static const QRegularExpression numbers(R"(^[\d.eEkKM_+?\t]*$)");
    return std::ranges::all_of(rows, [](const QStringList& row) { return row.join('\t').contains(numbers); });
}

} // namespace

GridField::GridField(const Parameter& parameter)
    : Field(parameter),
      m_grid(new QTableWidget),
      m_columnCount(std::max(1, static_cast<int>(parameter.suggestions.size())))
{
    QStringList titles;
    for (const std::string& title : parameter.suggestions)
        titles << toQt(title);
    setRole(m_grid, "grid");
    m_grid->setColumnCount(m_columnCount);
    m_grid->setHorizontalHeaderLabels(titles);
    // Equal widths would cut long numbers short.
    m_grid->horizontalHeader()->setSectionResizeMode(QHeaderView::ResizeToContents);
    m_grid->horizontalHeader()->setResizeContentsPrecision(50);
    m_grid->horizontalHeader()->setSectionResizeMode(m_columnCount - 1, QHeaderView::Stretch);
    m_grid->horizontalHeader()->setDefaultAlignment(Qt::AlignLeft);
    m_grid->verticalHeader()->setDefaultSectionSize(23);
    m_grid->setTabKeyNavigation(false);
    m_grid->setFixedHeight(124);
    m_grid->setContextMenuPolicy(Qt::ActionsContextMenu);
    for (QAction* action :
         {m_grid->addAction("Copy", QKeySequence::Copy, this, [this] { copy(); }),
          m_grid->addAction("Paste", QKeySequence::Paste, this, [this] { paste(); }),
          m_grid->addAction("Delete", QKeySequence::Delete, this, [this] { eraseSelection(); })})
        action->setShortcutContext(Qt::WidgetShortcut);
    arrange(m_grid, Placement::UnderLabel);
    connect(m_grid, &QTableWidget::cellChanged, this, [this] {
        if (!m_isFilling)
            noteEdit();
    });
    keepOneEmptyRow();
}

QString GridField::cellText(int row, int column) const
{
    const QTableWidgetItem* item = m_grid->item(row, column);
    return item ? item->text().simplified().remove(' ') : QString();
}

Json GridField::value() const
{
    if (!m_isEdited)
        return m_given;
    QStringList lines;
    for (int row = 0; row < m_grid->rowCount(); ++row) {
        // A gap is spelled out, so that the cells after it do not slide into the wrong columns.
        QStringList cells;
        for (int column = m_grid->columnCount() - 1; column >= 0; --column) {
            if (const QString text = cellText(row, column); !text.isEmpty() || !cells.isEmpty())
                cells.prepend(text.isEmpty() ? "?" : text);
        }
        if (!cells.isEmpty())
            lines << cells.join(' ');
    }
    return lines.isEmpty() ? Json() : Json(lines.join('\n').toStdString());
}

void GridField::setValue(const Json& value)
{
    m_grid->setRowCount(0);
    m_grid->setColumnCount(m_columnCount);
    m_given = value;
    m_isEdited = false;
    // Only the tool can read other spellings, and its preview then fills the grid.
    const std::string text = exactCell(value);
    const bool isPlain = text.size() <= longestGridText && text.find_first_of("[{,;|#") == std::string::npos;
    const Cells cells = isPlain ? splitRows(toQt(text)) : Cells();
    put(fitsGrid(cells) && holdsOnlyNumbers(cells) ? cells : Cells(), 0, 0);
}

void GridField::suggestRows(const Table& table)
{
    const bool isBeingTyped = m_grid->viewport()->isAncestorOf(QApplication::focusWidget());
    if (m_isEdited || isBeingTyped)
        return;
    Cells cells;
    // With only some of the rows, an edit would silently drop the rest.
    for (std::size_t row = 0; row < table.rows.size() && table.rows.size() <= mostSuggestedRows; ++row) {
        cells.emplace_back();
        for (std::size_t column = 0; column < std::min<std::size_t>(m_columnCount, table.columns.size());
             ++column)
            cells.back() << toQt(exactCell(table.rows[row][column]));
    }
    m_grid->clearContents();
    put(cells, 0, 0);
}

void GridField::put(const Cells& cells, int firstRow, int firstColumn)
{
    const QScopedValueRollback filling(m_isFilling, true);
    m_grid->setRowCount(std::max(m_grid->rowCount(), firstRow + static_cast<int>(cells.size())));
    for (int row = 0; row < std::ssize(cells); ++row) {
        m_grid->setColumnCount(
            std::max(m_grid->columnCount(), firstColumn + static_cast<int>(cells[row].size())));
        for (int column = 0; column < cells[row].size(); ++column)
            m_grid->setItem(firstRow + row, firstColumn + column, new QTableWidgetItem(cells[row][column]));
    }
    keepOneEmptyRow();
}

void GridField::keepOneEmptyRow()
{
    const auto isEmpty = [&](int row) {
        for (int column = 0; column < m_grid->columnCount(); ++column) {
            if (!cellText(row, column).isEmpty())
                return false;
        }
        return true;
    };
    int used = m_grid->rowCount();
    while (used > 0 && isEmpty(used - 1))
        --used;
    m_grid->setRowCount(used + 1);
}

void GridField::noteEdit()
{
    keepOneEmptyRow();
    m_isEdited = true;
    emit edited();
}

void GridField::paste()
{
    const QString text = QApplication::clipboard()->text();
    Cells cells = splitRows(text);
    const int row = std::max(0, m_grid->currentRow());
    const int column = std::max(0, m_grid->currentColumn());
    const auto isOurTitle = [](const QString& cell, const std::string& title) {
        return cell.compare(toQt(title), Qt::CaseInsensitive) == 0;
    };
    if (cells.size() > 1 &&
        std::ranges::mismatch(cells[0], parameter().suggestions, isOurTitle).in1 == cells[0].end())
        cells.erase(cells.begin());
    // Only the tool can tell what names, other headers and loose commas mean.
    if (!fitsGrid(cells) || (cells.size() > 1 && row == 0 && column == 0 && !holdsOnlyNumbers(cells))) {
        setValue(text.toStdString());
        emit edited();
        return;
    }
    if (cells.empty())
        return;
    // A block pasted into the first cell is a whole new table.
    if (row == 0 && column == 0 && cells.size() > 1 && cells.front().size() > 1)
        m_grid->clearContents();
    put(cells, row, column);
    noteEdit();
}

void GridField::copy() const
{
    QString text;
    for (const QTableWidgetSelectionRange& range : m_grid->selectedRanges()) {
        for (int row = range.topRow(); row <= range.bottomRow(); ++row) {
            for (int column = range.leftColumn(); column <= range.rightColumn(); ++column)
                text += cellText(row, column) + (column == range.rightColumn() ? '\n' : '\t');
        }
    }
    QApplication::clipboard()->setText(text);
}

void GridField::eraseSelection()
{
    const QScopedValueRollback filling(m_isFilling, true);
    for (int row = m_grid->rowCount() - 1; row >= 0; --row) {
        if (m_grid->selectionModel()->isRowSelected(row))
            m_grid->removeRow(row);
    }
    qDeleteAll(m_grid->selectedItems());
    noteEdit();
}

} // namespace tensorbench::ui
