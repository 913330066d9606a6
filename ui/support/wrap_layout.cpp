// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/support/wrap_layout.h"

#include <QWidget>

#include <algorithm>

namespace tensorbench::ui {
namespace {

constexpr auto wideProperty = "wide";

bool takesWholeRow(QLayoutItem* item)
{
    return item->widget() && item->widget()->property(wideProperty).toBool();
}

} // namespace

WrapLayout::WrapLayout(int gap, int columnWidth) : m_gap(gap), m_columnWidth(columnWidth)
{
    setContentsMargins(0, 0, 0, 0);
}

void WrapLayout::setWide(QWidget* widget, bool wide)
{
    if (widget->property(wideProperty).toBool() == wide)
        return;
    widget->setProperty(wideProperty, wide);
    widget->updateGeometry();
}

void WrapLayout::addItem(QLayoutItem* item)
{
    m_items.emplace_back(item);
    invalidate();
}

int WrapLayout::count() const
{
    return static_cast<int>(m_items.size());
}

QLayoutItem* WrapLayout::itemAt(int index) const
{
    return index >= 0 && index < count() ? m_items[index].get() : nullptr;
}

QLayoutItem* WrapLayout::takeAt(int index)
{
    if (!itemAt(index))
        return nullptr;
    QLayoutItem* item = m_items[index].release();
    m_items.erase(m_items.begin() + index);
    invalidate();
    return item;
}

int WrapLayout::heightForWidth(int width) const
{
    return arrange({0, 0, width, 0}, false);
}

bool WrapLayout::isEmpty() const
{
    return std::ranges::all_of(m_items, &QLayoutItem::isEmpty);
}

QSize WrapLayout::sizeHint() const
{
    QSize size(0, 0);
    for (const auto& item : m_items) {
        if (!item->isEmpty())
            size = QSize(size.width() + item->sizeHint().width() + m_gap, minimumSize().height());
    }
    return size;
}

QSize WrapLayout::minimumSize() const
{
    int height = 0;
    for (const auto& item : m_items)
        height = std::max(height, item->minimumSize().height());
    return {0, height};
}

void WrapLayout::setGeometry(const QRect& area)
{
    QLayout::setGeometry(area);
    arrange(area, true);
}

int WrapLayout::columnsIn(int width) const
{
    return std::max(1, (width + m_gap) / (m_columnWidth + m_gap));
}

std::vector<WrapLayout::Row> WrapLayout::rowsIn(int width) const
{
    std::vector<Row> rows;
    int room = 0;
    for (const auto& item : m_items) {
        if (item->isEmpty())
            continue;
        const int natural = m_columnWidth > 0 ? m_columnWidth : item->sizeHint().width();
        const int needed = takesWholeRow(item.get()) ? width : natural;
        if (rows.empty() || needed > room) {
            rows.emplace_back();
            room = width;
        }
        rows.back().push_back(item.get());
        room -= needed + m_gap;
    }
    return rows;
}

int WrapLayout::arrange(const QRect& area, bool move) const
{
    int top = area.top();
    for (const Row& row : rowsIn(area.width())) {
        const int columns = m_keepsColumns ? columnsIn(area.width()) : static_cast<int>(row.size());
        const auto widthOf = [&](QLayoutItem* item) {
            return m_columnWidth > 0 ? (area.width() + m_gap) / columns - m_gap
                                     : std::min(item->sizeHint().width(), area.width());
        };
        int height = 0;
        for (QLayoutItem* item : row) {
            height = std::max(height, item->hasHeightForWidth() ? item->heightForWidth(widthOf(item))
                                                                : item->sizeHint().height());
        }
        int left = area.left();
        for (QLayoutItem* item : row) {
            if (move)
                item->setGeometry({left, top, widthOf(item), height});
            left += widthOf(item) + m_gap;
        }
        top += height + m_gap;
    }
    return std::max(0, top - area.top() - m_gap);
}

} // namespace tensorbench::ui
