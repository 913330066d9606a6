// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/results/table_model.h"

#include "core/base/stopwatch.h"
#include "core/base/text.h"
#include "core/report/cells.h"
#include "ui/runs/field_names.h"
#include "ui/support/background.h"
#include "ui/support/strings.h"

#include <cstring>
#include <numeric>

namespace tensorbench::ui {
namespace {

struct SortKeys {
    std::vector<int> rows;
    std::vector<double> numbers;
    std::vector<std::string> texts; ///< Empty where all are numbers.

    /// Numbers come first. Text is in natural order: "layer 9" before "layer 10".
    std::vector<int> sortedRows(Qt::SortOrder order) const
    {
        std::vector<int> places(rows.size());
        std::iota(places.begin(), places.end(), 0);
        const int sign = order == Qt::AscendingOrder ? 1 : -1;
        std::ranges::sort(places, [&](int first, int second) {
            const bool isText = std::isnan(numbers[first]);
            if (isText != std::isnan(numbers[second]))
                return !isText;
            const int comparison =
                isText ? strverscmp(texts[first].c_str(), texts[second].c_str())
                       : (numbers[first] > numbers[second]) - (numbers[first] < numbers[second]);
            return comparison == 0 ? rows[first] < rows[second] : sign * comparison < 0;
        });
        for (int& place : places)
            place = rows[place];
        return places;
    }
};

} // namespace

TableModel::TableModel(QObject* parent) : QAbstractTableModel(parent)
{
    m_scanTimer.setSingleShot(true);
    connect(&m_scanTimer, &QTimer::timeout, this, &TableModel::scan);
}

void TableModel::setTable(const TableRef& table, const Manifest* tool)
{
    m_tool = tool;
    if (table == m_table)
        return scan();
    m_table = table;
    restart();
}

void TableModel::setFilter(const QString& text)
{
    if (std::exchange(m_filter, lowerCase(text.trimmed().toStdString())) != m_filter)
        restart();
}

void TableModel::sort(int column, Qt::SortOrder order)
{
    m_needsSorting = m_needsSorting || column >= 0 || m_sortColumn >= 0;
    m_sortColumn = column;
    m_sortOrder = order;
    ++m_generation;
    startSorting();
}

int TableModel::shownRow(int tableRow) const
{
    const auto place = std::ranges::find(m_order, tableRow);
    return place == m_order.end() ? -1 : static_cast<int>(place - m_order.begin());
}

void TableModel::restart()
{
    beginResetModel();
    m_columns = m_table.get().columns;
    m_order.clear();
    m_scanned = 0;
    m_needsSorting = false;
    ++m_generation;
    endResetModel();
    scan();
}

std::string TableModel::shownText(const Json& cell, std::size_t column) const
{
    const std::optional<std::string> worded = cellWithFieldNames(m_tool, m_columns[column], cell);
    return worded ? *worded : displayCell(cell, m_columns[column].unit);
}

bool TableModel::passesFilter(const std::vector<Json>& row) const
{
    for (std::size_t column = 0; column < std::min(row.size(), m_columns.size()); ++column) {
        if (lowerCase(shownText(row[column], column)).find(m_filter) != std::string::npos)
            return true;
    }
    return false;
}

void TableModel::scan()
{
    constexpr double sliceSeconds = 0.012;
    const auto& rows = m_table.get().rows;
    std::vector<int> found;
    for (const Stopwatch slice; m_scanned < rows.size(); ++m_scanned) {
        if (m_scanned % 256 == 255 && slice.seconds() > sliceSeconds) {
            m_scanTimer.start(0);
            break;
        }
        if (m_filter.empty() || passesFilter(rows[m_scanned]))
            found.push_back(static_cast<int>(m_scanned));
    }
    if (!found.empty()) {
        beginInsertRows({}, rowCount(), rowCount() + static_cast<int>(found.size()) - 1);
        m_order.insert(m_order.end(), found.begin(), found.end());
        endInsertRows();
        m_needsSorting = m_needsSorting || m_sortColumn >= 0;
    }
    startSorting();
}

void TableModel::startSorting()
{
    const auto& rows = m_table.get().rows;
    if (!m_needsSorting || m_isSorting || m_scanned != rows.size())
        return;
    const bool byColumn = m_sortColumn >= 0 && std::cmp_less(m_sortColumn, m_table.get().columns.size());
    const auto keys =
        std::make_shared<SortKeys>(SortKeys{.rows = m_order, .numbers = std::vector<double>(m_order.size())});
    for (std::size_t place = 0; byColumn && place < m_order.size(); ++place) {
        const Json& cell = rows[m_order[place]][m_sortColumn];
        keys->numbers[place] = cellNumber(cell);
        if (std::isnan(keys->numbers[place])) {
            keys->texts.resize(m_order.size());
            keys->texts[place] = exactCell(cell);
        }
    }
    m_needsSorting = false;
    m_isSorting = true;
    inBackground(this, [this, keys, order = m_sortOrder, generation = m_generation]() -> Continuation {
        return [this, generation, sorted = keys->sortedRows(order)] {
            m_isSorting = false;
            if (generation == m_generation)
                reorder(sorted);
            startSorting();
        };
    });
}

void TableModel::reorder(const std::vector<int>& sorted)
{
    emit layoutAboutToBeChanged({}, VerticalSortHint);
    const std::vector<int> earlier = m_order;
    std::ranges::copy(sorted, m_order.begin());
    std::vector<int> placeOfRow(m_scanned);
    for (int place = 0; place < rowCount(); ++place)
        placeOfRow[m_order[place]] = place;
    for (const QModelIndex& kept : persistentIndexList())
        changePersistentIndex(kept, index(placeOfRow[earlier[kept.row()]], kept.column()));
    emit layoutChanged({}, VerticalSortHint);
}

int TableModel::rowCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_order.size());
}

int TableModel::columnCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_columns.size());
}

bool TableModel::isNumeric(int column) const
{
    constexpr std::size_t rowsSampled = 20;
    for (std::size_t row = 0; row < rowsSampled; ++row) {
        if (const Json& cell = m_table.cell(row, column); !cell.is_null())
            return !cell.is_boolean() && !std::isnan(cellNumber(cell));
    }
    return !m_columns[column].unit.empty();
}

QVariant TableModel::data(const QModelIndex& index, int role) const
{
    if (!index.isValid())
        return {};
    if (role == Qt::TextAlignmentRole)
        return headerData(index.column(), Qt::Horizontal, role);
    if (role != Qt::DisplayRole && role != Qt::ToolTipRole)
        return {};
    constexpr qsizetype longestShown = 400;
    const Json& cell = m_table.cell(m_order[index.row()], index.column());
    const std::string& unit = m_columns[index.column()].unit;
    if (role == Qt::DisplayRole)
        return toQt(shownText(cell, index.column())).left(longestShown).replace('\n', "↵");
    return plainToolTip(toQt(exactCell(cell) + (cell.is_number() && !unit.empty() ? " " + unit : "")));
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount())
        return {};
    const Column& column = m_columns[section];
    if (role == Qt::TextAlignmentRole)
        return (Qt::AlignVCenter | (isNumeric(section) ? Qt::AlignRight : Qt::AlignLeft)).toInt();
    if (role == Qt::ToolTipRole)
        return plainToolTip(toQt(column.name + (column.unit.empty() ? "" : ", in " + column.unit)));
    return role == Qt::DisplayRole ? toQt(columnTitle(column)) : QVariant();
}

} // namespace tensorbench::ui
