// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/path_tree_model.h"

#include "core/base/text.h"
#include "core/report/cells.h"
#include "ui/support/strings.h"
#include "ui/support/theme.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

namespace tensorbench::ui {
namespace {

/// Qt's tree view recurses, so the rest of a deeper path stays in one piece.
constexpr int deepestLevel = 32;

/// A file may list its layers as 0, 1, 10, 2. Other names keep their order, which is often the model's.
void sortNumberedChildren(PathTree& tree)
{
    const auto nameOf = [&](int node) { return tree.nodes[node].name.c_str(); };
    for (PathTree::Node& group : tree.nodes) {
        if (!std::ranges::all_of(group.children,
                                 [&](int node) { return *nameOf(node) >= '0' && *nameOf(node) <= '9'; }))
            continue;
        std::ranges::stable_sort(group.children,
                                 [&](int a, int b) { return strverscmp(nameOf(a), nameOf(b)) < 0; });
        for (int place = 0; place < std::ssize(group.children); ++place)
            tree.nodes[group.children[place]].place = place;
    }
}

void joinSingleChildren(PathTree& tree)
{
    for (std::size_t index = 1; index < tree.nodes.size(); ++index) {
        PathTree::Node& group = tree.nodes[index];
        if (group.children.size() != 1)
            continue;
        const int only = std::exchange(group.children, {}).front();
        PathTree::Node& child = tree.nodes[only];
        child.name = group.name + "." + child.name;
        child.parent = group.parent;
        child.place = group.place;
        tree.nodes[group.parent].children[group.place] = only;
    }
}

} // namespace

PathTree PathTree::build(const std::vector<std::string>& paths, const std::string& filter)
{
    PathTree tree;
    tree.nodeOfRow.resize(paths.size());
    const auto addNode = [&](int parent, std::string_view name, int row) {
        const auto node = static_cast<int>(tree.nodes.size());
        tree.nodes.push_back(
            {std::string(name), parent, static_cast<int>(tree.nodes[parent].children.size()), row});
        tree.nodes[parent].children.push_back(node);
        return node;
    };
    const std::string wanted = lowerCase(filter);
    std::unordered_map<std::string_view, int> groups;
    for (int row = 0; row < std::ssize(paths); ++row) {
        const std::string_view path = paths[row];
        if (!wanted.empty() && lowerCase(path).find(wanted) == std::string::npos)
            continue;
        int parent = 0;
        std::size_t start = 0;
        for (int level = 0;; ++level) {
            ++tree.nodes[parent].leafCount;
            const std::size_t dot = path.find('.', start);
            if (dot == std::string_view::npos || level == deepestLevel)
                break;
            int& group = groups[path.substr(0, dot)];
            parent = group = group != 0 ? group : addNode(parent, path.substr(start, dot - start), -1);
            start = dot + 1;
        }
        tree.nodeOfRow[row] = addNode(parent, path.substr(start), row);
    }
    sortNumberedChildren(tree);
    joinSingleChildren(tree);
    return tree;
}

void PathTreeModel::reset(PathTree tree, TableRef table, std::vector<std::size_t> columns)
{
    beginResetModel();
    m_tree = std::move(tree);
    m_table = std::move(table);
    m_columns = std::move(columns);
    endResetModel();
}

void PathTreeModel::setTable(TableRef table)
{
    m_table = std::move(table);
}

int PathTreeModel::rowOf(const QModelIndex& index) const
{
    return nodeAt(index).row;
}

QModelIndex PathTreeModel::indexOfRow(int row) const
{
    return indexOfNode(row >= 0 && row < std::ssize(m_tree.nodeOfRow) ? m_tree.nodeOfRow[row] : 0);
}

QModelIndex PathTreeModel::indexOfNode(int node) const
{
    return node == 0 ? QModelIndex() : createIndex(m_tree.nodes[node].place, 0, node);
}

QModelIndex PathTreeModel::index(int row, int column, const QModelIndex& parent) const
{
    return hasIndex(row, column, parent) ? createIndex(row, column, nodeAt(parent).children[row])
                                         : QModelIndex();
}

QModelIndex PathTreeModel::parent(const QModelIndex& child) const
{
    return indexOfNode(nodeAt(child).parent);
}

int PathTreeModel::rowCount(const QModelIndex& parent) const
{
    return parent.column() > 0 ? 0 : static_cast<int>(nodeAt(parent).children.size());
}

int PathTreeModel::columnCount(const QModelIndex&) const
{
    return static_cast<int>(m_columns.size());
}

QVariant PathTreeModel::data(const QModelIndex& index, int role) const
{
    if (!index.isValid())
        return {};
    const PathTree::Node& node = nodeAt(index);
    if (role == Qt::DisplayRole && index.column() == 0)
        return toQt(node.name);
    if (node.row < 0) {
        if (index.column() != 1)
            return {};
        if (role == Qt::ForegroundRole)
            return theme().muted;
        return role == Qt::DisplayRole ? QString("%1 items").arg(node.leafCount) : QVariant();
    }
    const std::size_t column = m_columns[index.column()];
    const Json& cell = m_table.cell(node.row, column);
    if (role == Qt::DisplayRole && !cell.is_null())
        return toQt(displayCell(cell, m_table.get().columns[column].unit));
    return role == Qt::ToolTipRole ? plainToolTip(toQt(exactCell(cell))) : QVariant();
}

QVariant PathTreeModel::headerData(int section, Qt::Orientation, int role) const
{
    const std::vector<Column>& columns = m_table.get().columns;
    if (role != Qt::DisplayRole || section < 0 || section >= columnCount({}) ||
        m_columns[section] >= columns.size())
        return {};
    return toQt(columnTitle(columns[m_columns[section]]));
}

} // namespace tensorbench::ui
