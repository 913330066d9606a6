// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/results/table_model.h"

#include <QTableView>

namespace tensorbench::ui {

class Notice;

/// A report's table, whose selected rows can be copied or saved.
class TableView : public QTableView {
    Q_OBJECT

public:
    /// What was saved, or why not, is posted on the notice.
    explicit TableView(Notice& outcome);

    void showTable(const TableRef& table, const Manifest* tool);
    void setFilter(const QString& text) { m_model->setFilter(text); }
    /// Selects a row of the table, or none for -1.
    void markRow(int row);

signals:
    void rowPicked(int row);

protected:
    void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    /// The selected rows in the order shown, or all where none is selected.
    std::shared_ptr<const Table> selection() const;
    void copyRows();
    void saveRows();
    void measureColumns();
    void spreadColumns();

    Notice& m_outcome;
    TableModel* m_model;
    std::vector<int> m_naturalWidths;
    int m_measuredRows = 0;
    int m_spreadWidth = 0;
};

} // namespace tensorbench::ui
