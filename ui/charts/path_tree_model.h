// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/runs/table_ref.h"

#include <QAbstractItemModel>

namespace tensorbench::ui {

/// Dotted paths as a tree. Node 0 is the unseen root.
struct PathTree {
    struct Node {
        std::string name;
        int parent = 0;
        int place = 0; ///< Among its parent's children.
        int row = -1;  ///< In the table; -1 for a group.
        int leafCount = 0;
        std::vector<int> children{};
    };

    std::vector<Node> nodes{1};
    std::vector<int> nodeOfRow; ///< Zero for a row that the filter left out.

    /// Keeps the paths that contain `filter`, in any letter case. A group with one child joins it.
    static PathTree build(const std::vector<std::string>& paths, const std::string& filter);
};

/// A PathTree with some of the table's columns beside the names.
class PathTreeModel : public QAbstractItemModel {
public:
    using QAbstractItemModel::QAbstractItemModel;

    /// `columns` starts with that of the paths.
    void reset(PathTree tree, TableRef table, std::vector<std::size_t> columns);
    /// Moves to another table that has the same paths, which leaves a view as it is.
    void setTable(TableRef table);
    int rowOf(const QModelIndex& index) const;
    QModelIndex indexOfRow(int row) const;
    int leafCount() const { return m_tree.nodes.front().leafCount; }

    QModelIndex index(int row, int column, const QModelIndex& parent) const override;
    QModelIndex parent(const QModelIndex& child) const override;
    int rowCount(const QModelIndex& parent) const override;
    int columnCount(const QModelIndex& parent) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    const PathTree::Node& nodeAt(const QModelIndex& index) const { return m_tree.nodes[index.internalId()]; }
    QModelIndex indexOfNode(int node) const;

    PathTree m_tree;
    TableRef m_table;
    std::vector<std::size_t> m_columns;
};

} // namespace tensorbench::ui
