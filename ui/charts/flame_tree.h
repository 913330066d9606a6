// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/report/report.h"

namespace tensorbench::ui {

/// The rows of a table linked into a tree, and laid out as a flame graph. A node is a row's number.
class FlameTree {
public:
    struct Box {
        int node;
        int depth;
        double left; ///< As a fraction of the width, like `width`.
        double width;
    };
    struct Link {
        int parent; ///< `none` for a root.
        double value;
    };
    static constexpr int none = -1;

    FlameTree() = default;
    explicit FlameTree(const std::vector<Link>& links);
    FlameTree(const Table& table, std::optional<std::size_t> idColumn,
              std::optional<std::size_t> parentColumn, std::optional<std::size_t> valueColumn);

    /// An extra node above several roots, which is no row; or else the only root.
    int root() const { return m_root; }
    bool isRow(int node) const { return node >= 0 && node + 1 < std::ssize(m_nodes); }
    /// False for a row that no chain of parents links to the root.
    bool isLinked(int node) const { return isRow(node) && m_nodes[node].linked; }
    int parent(int node) const { return node == m_root ? none : m_nodes[node].parent; }
    /// The largest first.
    const std::vector<int>& children(int node) const { return m_nodes[node].children; }
    double value(int node) const { return m_nodes[node].value; }
    /// What is left of its value without its children's.
    double ownValue(int node) const { return std::max(0.0, value(node) - m_nodes[node].childSum); }

    /// The nodes from `top` down that are at least `narrowest` wide, by depth.
    std::vector<Box> layOut(int top, double narrowest) const;

private:
    struct Node {
        int parent = none;
        double value = 0;
        double childSum = 0;
        bool linked = false;
        std::vector<int> children;
    };

    std::vector<Node> m_nodes{1};
    int m_root = 0;
};

} // namespace tensorbench::ui
