// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QLayout>

#include <memory>
#include <vector>

namespace tensorbench::ui {

/// Fills rows from left to right, and wraps.
class WrapLayout : public QLayout {
public:
    /// With a `columnWidth`, a row has as many equal columns of at least that width as fit. Without
    /// one, each item takes the width that it asks for.
    explicit WrapLayout(int gap, int columnWidth = 0);

    /// Gives a widget a row of its own.
    static void setWide(QWidget* widget, bool wide);
    /// Keeps the columns of a short row as narrow as those above, where it would be stretched.
    void keepColumns() { m_keepsColumns = true; }

    void addItem(QLayoutItem* item) override;
    int count() const override;
    QLayoutItem* itemAt(int index) const override;
    QLayoutItem* takeAt(int index) override;
    Qt::Orientations expandingDirections() const override { return {}; }
    bool hasHeightForWidth() const override { return true; }
    int heightForWidth(int width) const override;
    bool isEmpty() const override;
    QSize sizeHint() const override;
    QSize minimumSize() const override;
    void setGeometry(const QRect& area) override;

private:
    using Row = std::vector<QLayoutItem*>;

    int columnsIn(int width) const;
    std::vector<Row> rowsIn(int width) const;
    /// Returns the height, and moves the items if `move`.
    int arrange(const QRect& area, bool move) const;

    int m_gap;
    int m_columnWidth;
    bool m_keepsColumns = false;
    std::vector<std::unique_ptr<QLayoutItem>> m_items;
};

} // namespace tensorbench::ui
