// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/manifest.h"
#include "ui/runs/table_ref.h"

#include <QAbstractTableModel>
#include <QTimer>

namespace tensorbench::ui {

/// A report's table, filtered and sorted. Filtering goes in short slices and sorting on another
/// thread, so that a table of any size leaves the window responsive.
class TableModel : public QAbstractTableModel {
public:
    explicit TableModel(QObject* parent = nullptr);

    /// With the table that it already shows, this takes in the new rows. `tool` gives the names of fields,
    /// and must outlive the model.
    void setTable(const TableRef& table, const Manifest* tool = nullptr);
    const TableRef& table() const { return m_table; }
    void setFilter(const QString& text);
    /// Column -1 restores the table's own order.
    void sort(int column, Qt::SortOrder order) override;

    int tableRow(int shownRow) const { return m_order.at(shownRow); }
    /// -1 for a row that is filtered out.
    int shownRow(int tableRow) const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    void restart();
    void scan();
    std::string shownText(const Json& cell, std::size_t column) const;
    bool passesFilter(const std::vector<Json>& row) const;
    bool isNumeric(int column) const;
    void startSorting();
    void reorder(const std::vector<int>& sorted);

    TableRef m_table;
    const Manifest* m_tool = nullptr;
    std::vector<Column> m_columns;
    std::vector<int> m_order;
    std::size_t m_scanned = 0;
    std::string m_filter;
    QTimer m_scanTimer;
    int m_sortColumn = -1;
    Qt::SortOrder m_sortOrder = Qt::AscendingOrder;
    bool m_needsSorting = false;
    bool m_isSorting = false;
    int m_generation = 0;
};

} // namespace tensorbench::ui
