// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/memory/live_list.h"

#include "core/report/cells.h"
#include "ui/charts/memory/block_wording.h"
#include "ui/support/strings.h"
#include "ui/support/theme.h"

#include <QApplication>
#include <QClipboard>
#include <QHeaderView>
#include <QPixmap>

#include <numeric>

namespace tensorbench::ui {

class LiveListModel : public QAbstractTableModel {
public:
    using QAbstractTableModel::QAbstractTableModel;

    void reset(std::shared_ptr<const BlockIndex> blockIndex, std::vector<int> blocks)
    {
        beginResetModel();
        m_index = std::move(blockIndex);
        m_columns = blockColumns(*m_index);
        m_blocks = std::move(blocks);
        endResetModel();
    }

    const BlockIndex* blockIndex() const { return m_index.get(); }
    const std::vector<int>& blocks() const { return m_blocks; }
    bool isNumeric(int column) const
    {
        const BlockColumn::Kind kind = m_columns[column].kind;
        return kind == BlockColumn::Kind::Detail ? !m_columns[column].heading.unit.empty()
                                                 : kind != BlockColumn::Kind::Name;
    }

    int rowCount(const QModelIndex& parent) const override
    {
        return parent.isValid() ? 0 : static_cast<int>(m_blocks.size());
    }
    int columnCount(const QModelIndex& parent) const override
    {
        return parent.isValid() ? 0 : static_cast<int>(m_columns.size());
    }

    QVariant data(const QModelIndex& cell, int role) const override
    {
        if (!cell.isValid())
            return {};
        const int block = m_blocks[cell.row()];
        const BlockColumn& column = m_columns[cell.column()];
        if (role == Qt::DisplayRole)
            return boundedText(toQt(displayCell(blockCell(*m_index, block, column), column.heading.unit)),
                               400)
                .simplified();
        if (role == Qt::ToolTipRole)
            return plainToolTip(describeBlock(*m_index, block));
        if (role == Qt::DecorationRole && cell.column() == 0 && m_index->series.size() > 1) {
            QPixmap swatch(8, 8);
            swatch.fill(colorOfSeries(*m_index, m_index->blocks[block].series, theme()));
            return swatch;
        }
        return role == Qt::TextAlignmentRole ? headerData(cell.column(), Qt::Horizontal, role) : QVariant();
    }

    QVariant headerData(int section, Qt::Orientation orientation, int role) const override
    {
        if (orientation == Qt::Vertical || section < 0 || section >= std::ssize(m_columns))
            return {};
        switch (role) {
        case Qt::DisplayRole:
            return toQt(columnTitle(m_columns[section].heading));
        case Qt::TextAlignmentRole:
            return (Qt::AlignVCenter | (isNumeric(section) ? Qt::AlignRight : Qt::AlignLeft)).toInt();
        default:
            return {};
        }
    }

private:
    std::shared_ptr<const BlockIndex> m_index;
    std::vector<BlockColumn> m_columns;
    std::vector<int> m_blocks;
};

LiveList::LiveList() : m_model(new LiveListModel(this))
{
    setAccessibleName("Live blocks");
    setModel(m_model);
    setSelectionMode(SingleSelection);
    setSelectionBehavior(SelectRows);
    setTextElideMode(Qt::ElideMiddle);
    setHorizontalScrollMode(ScrollPerPixel);
    setAlternatingRowColors(true);
    setTabKeyNavigation(false);
    setWordWrap(false);
    setShowGrid(false);
    verticalHeader()->setMinimumSectionSize(1);
    verticalHeader()->setDefaultSectionSize(22);
    verticalHeader()->hide();
    horizontalHeader()->setHighlightSections(false);
    horizontalHeader()->setSortIndicatorShown(true);
    horizontalHeader()->setSortIndicatorClearable(true);
    horizontalHeader()->setSortIndicator(BlockIndex::none, Qt::AscendingOrder);
    // A click on the header sorts, and must not select the column.
    disconnect(horizontalHeader(), &QHeaderView::sectionPressed, this, nullptr);

    connect(this, &QAbstractItemView::activated, this, &LiveList::zoomRequested);
    setContextMenuPolicy(Qt::ActionsContextMenu);
    addAction("Zoom to this block", this, &LiveList::zoomRequested);
    addAction("Copy this block's details", this, [this] {
        if (const QModelIndex cell = currentIndex(); cell.isValid())
            QApplication::clipboard()->setText(
                describeBlock(*m_model->blockIndex(), m_model->blocks()[cell.row()], INT_MAX));
    });
}

void LiveList::showBlocks(std::shared_ptr<const BlockIndex> index, std::vector<int> blocks)
{
    const QSignalBlocker quiet(this);
    m_model->reset(std::move(index), std::move(blocks));
    fitColumns();
}

void LiveList::markBlock(int block)
{
    const QSignalBlocker quiet(this);
    const std::vector<int>& blocks = m_model->blocks();
    const QModelIndex cell =
        m_model->index(static_cast<int>(std::ranges::find(blocks, block) - blocks.begin()), 0);
    selectionModel()->setCurrentIndex(cell, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    scrollTo(cell);
}

void LiveList::selectionChanged(const QItemSelection& selected, const QItemSelection& deselected)
{
    QTableView::selectionChanged(selected, deselected);
    emit blockPicked(selected.isEmpty() ? BlockIndex::none : m_model->blocks()[selected.first().top()]);
}

void LiveList::resizeEvent(QResizeEvent* event)
{
    QTableView::resizeEvent(event);
    fitColumns();
}

/// Measures blocks from the whole timeline, so that the columns stay still as the moment moves.
void LiveList::fitColumns()
{
    constexpr int blocksMeasured = 40;
    constexpr int widest = 150;
    constexpr int padding = 18;
    const BlockIndex* index = m_model->blockIndex();
    if (!index)
        return;
    const auto count = static_cast<int>(index->blocks.size());
    std::vector<int> widths;
    for (const BlockColumn& column : blockColumns(*index)) {
        const auto widthOf = [&](const std::string& text) {
            return fontMetrics().horizontalAdvance(toQt(text).left(60));
        };
        int width = std::max(widthOf(columnTitle(column.heading)) + 6, widthOf("999 MiB"));
        for (int block = count - 1; block >= 0; block -= 1 + count / blocksMeasured)
            width =
                std::max(width, widthOf(displayCell(blockCell(*index, block, column), column.heading.unit)));
        // The name matters most, so the last columns may have to scroll.
        widths.push_back(widths.empty() ? std::min(width + 2 * padding, viewport()->width() * 2 / 5)
                                        : std::min(width + padding, widest));
    }
    widths.front() =
        std::max(widths.front(), viewport()->width() - std::accumulate(widths.begin() + 1, widths.end(), 0));
    for (int column = 0; column < std::ssize(widths); ++column)
        setColumnWidth(column, widths[column]);
}

} // namespace tensorbench::ui
