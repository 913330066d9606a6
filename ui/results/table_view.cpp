// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/results/table_view.h"

#include "core/base/atomic_output.h"
#include "core/report/cells.h"
#include "core/report/csv.h"
#include "ui/export/saving.h"
#include "ui/support/strings.h"

#include <QApplication>
#include <QClipboard>
#include <QHeaderView>

#include <numeric>

namespace tensorbench::ui {
namespace {

constexpr int rowsMeasured = 40;

std::string tabSeparated(const Table& table)
{
    std::string text;
    for (const Column& column : table.columns)
        text += csvField(column.name, '\t') + (&column == &table.columns.back() ? '\n' : '\t');
    for (const auto& row : table.rows) {
        for (const Json& cell : row)
            text += csvField(cell, '\t') + (&cell == &row.back() ? '\n' : '\t');
    }
    return text;
}

} // namespace

TableView::TableView(Notice& outcome) : m_outcome(outcome), m_model(new TableModel(this))
{
    setModel(m_model);
    setSelectionBehavior(SelectRows);
    setShowGrid(false);
    setWordWrap(false);
    setAlternatingRowColors(true);
    setTabKeyNavigation(false);
    setHorizontalScrollMode(ScrollPerPixel);
    verticalHeader()->hide();
    verticalHeader()->setDefaultSectionSize(25);
    verticalHeader()->setResizeContentsPrecision(rowsMeasured);
    QHeaderView* header = horizontalHeader();
    // With the table's selection, the header would look at every selected row each time that it is painted.
    header->setSelectionModel(new QItemSelectionModel(m_model, this));
    header->setResizeContentsPrecision(rowsMeasured);
    header->setSortIndicator(-1, Qt::AscendingOrder);
    header->setSortIndicatorClearable(true);
    setSortingEnabled(true);

    setContextMenuPolicy(Qt::ActionsContextMenu);
    addAction("Copy rows", QKeySequence::Copy, this, &TableView::copyRows)
        ->setShortcutContext(Qt::WidgetShortcut);
    addAction("Copy cell", this, [this] {
        if (const QModelIndex cell = currentIndex(); cell.isValid())
            QApplication::clipboard()->setText(
                toQt(exactCell(m_model->table().cell(m_model->tableRow(cell.row()), cell.column()))));
    });
    addAction("Save rows as CSV…", this, &TableView::saveRows);
    addAction("Select all", this, &QTableView::selectAll);
}

void TableView::showTable(const TableRef& table, const Manifest* tool)
{
    if (table.name != m_model->table().name)
        horizontalHeader()->setSortIndicator(-1, Qt::AscendingOrder);
    if (table != m_model->table())
        m_measuredRows = -1;
    m_model->setTable(table, tool);
    setAccessibleName(toQt(table.get().title));
    if (m_measuredRows < std::min(m_model->rowCount(), rowsMeasured))
        measureColumns();
}

void TableView::measureColumns()
{
    constexpr int widest = 460;
    ensurePolished();
    m_measuredRows = m_model->rowCount();
    const bool isFiltered = m_measuredRows != std::ssize(m_model->table().get().rows);
    m_naturalWidths.clear();
    for (int column = 0; column < m_model->columnCount(); ++column) {
        const QString title = m_model->headerData(column, Qt::Horizontal, Qt::DisplayRole).toString();
        int width = 0;
        const int rows = m_model->rowCount();
        for (int sample = 0; sample < std::min(rows, 2 * rowsMeasured); ++sample) {
            const int row = sample < rowsMeasured ? sample : rows - 1 - (sample - rowsMeasured);
            width = std::max(width,
                             fontMetrics().horizontalAdvance(m_model->index(row, column).data().toString()));
        }
        const bool isBlank = width == 0 && rows > 0 && rows < rowsMeasured && !isFiltered;
        setColumnHidden(column, isBlank);
        width = std::max(width, QFontMetrics(textFont(12)).horizontalAdvance(title) + 8);
        m_naturalWidths.push_back(isBlank ? 0 : std::min(width + 22, widest));
    }
    spreadColumns();
}

void TableView::spreadColumns()
{
    constexpr int mostAdded = 90;
    const auto count = static_cast<int>(m_naturalWidths.size());
    const int spare = width() - 12 - std::accumulate(m_naturalWidths.begin(), m_naturalWidths.end(), 0);
    for (int column = 0; column < count; ++column)
        setColumnWidth(column, m_naturalWidths[column] + std::clamp(spare / count, 0, mostAdded));
    const bool endsInText =
        count > 0 &&
        (m_model->headerData(count - 1, Qt::Horizontal, Qt::TextAlignmentRole).toInt() & Qt::AlignLeft) != 0;
    horizontalHeader()->setStretchLastSection(endsInText && spare > 0);
}

void TableView::resizeEvent(QResizeEvent* event)
{
    QTableView::resizeEvent(event);
    if (std::exchange(m_spreadWidth, width()) != width())
        spreadColumns();
}

void TableView::markRow(int row)
{
    const QSignalBlocker quiet(this);
    const QModelIndex index = m_model->index(m_model->shownRow(row), 0);
    selectionModel()->setCurrentIndex(index, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    scrollTo(index, PositionAtCenter);
}

void TableView::currentChanged(const QModelIndex& current, const QModelIndex& previous)
{
    QTableView::currentChanged(current, previous);
    emit rowPicked(current.isValid() ? m_model->tableRow(current.row()) : -1);
}

std::shared_ptr<const Table> TableView::selection() const
{
    const QItemSelection ranges = selectionModel()->selection();
    std::vector<bool> chosen(m_model->rowCount(), ranges.isEmpty());
    for (const QItemSelectionRange& range : ranges)
        std::fill(chosen.begin() + range.top(), chosen.begin() + range.bottom() + 1, true);
    const Table& whole = m_model->table().get();
    auto part = std::make_shared<Table>(Table{.name = whole.name, .columns = whole.columns});
    for (int row = 0; row < std::ssize(chosen); ++row) {
        if (chosen[row] && m_model->tableRow(row) < std::ssize(whole.rows))
            part->rows.push_back(whole.rows[m_model->tableRow(row)]);
    }
    return part;
}

void TableView::copyRows()
{
    inBackground(this, [rows = selection()]() -> Continuation {
        return [text = toQt(tabSeparated(*rows))] { QApplication::clipboard()->setText(text); };
    });
}

void TableView::saveRows()
{
    const auto rows = selection();
    askAndSave(m_outcome, {PathQuestion::Kind::SaveFile, "Save rows", fileNameFor(toQt(rows->name), "csv")},
               [rows](const std::filesystem::path& path) { writeFileAtomically(path, tableToCsv(*rows)); });
}

} // namespace tensorbench::ui
