// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/forms/field.h"

class QTableWidget;

namespace tensorbench::ui {

/// A text edited as rows of cells, which takes a paste from a spreadsheet. Until it is edited it shows
/// the rows that the tool last reported.
class GridField : public Field {
public:
    explicit GridField(const Parameter& parameter);

    Json value() const override;
    void setValue(const Json& value) override;
    void suggestRows(const Table& table) override;

private:
    using Cells = std::vector<QStringList>;

    void put(const Cells& cells, int firstRow, int firstColumn);
    QString cellText(int row, int column) const;
    void keepOneEmptyRow();
    void noteEdit();
    void paste();
    void copy() const;
    void eraseSelection();

    QTableWidget* m_grid;
    int m_columnCount;
    Json m_given; ///< The value, as it was spelled, until a cell is edited.
    bool m_isEdited = false;
    bool m_isFilling = false;
};

} // namespace tensorbench::ui
