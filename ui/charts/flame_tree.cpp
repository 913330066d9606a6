// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/flame_tree.h"

#include "core/report/cells.h"

#include <algorithm>
#include <unordered_map>

namespace tensorbench::ui {
namespace {

std::vector<FlameTree::Link> linkRows(const Table& table, std::optional<std::size_t> idColumn,
                                      std::optional<std::size_t> parentColumn,
                                      std::optional<std::size_t> valueColumn)
{
    if (!idColumn || !parentColumn || !valueColumn)
        return {};
    std::unordered_map<Json, int> rowOfId(table.rows.size());
    // Json hashes 1 and 1u differently, though it takes them for equal.
    const auto keyOf = [](const Json& cell) { return cell.is_number() ? Json(cell.get<double>()) : cell; };
    for (int row = 0; row < std::ssize(table.rows); ++row)
        rowOfId.emplace(keyOf(table.rows[row][*idColumn]), row);
    std::vector<FlameTree::Link> links;
    for (const std::vector<Json>& row : table.rows) {
        const Json& parentId = row[*parentColumn];
        const auto found = parentId.is_null() ? rowOfId.end() : rowOfId.find(keyOf(parentId));
        const double number = cellNumber(row[*valueColumn]);
        links.push_back({found == rowOfId.end() ? FlameTree::none : found->second,
                         std::isfinite(number) ? std::max(number, 0.0) : 0});
    }
    return links;
}

} // namespace

FlameTree::FlameTree(const Table& table, std::optional<std::size_t> idColumn,
                     std::optional<std::size_t> parentColumn, std::optional<std::size_t> valueColumn)
    : FlameTree(linkRows(table, idColumn, parentColumn, valueColumn))
{
}

FlameTree::FlameTree(const std::vector<Link>& links)
{
    const auto rowCount = static_cast<int>(links.size());
    m_nodes.resize(rowCount + 1);
    for (int row = 0; row < rowCount; ++row) {
        Node& node = m_nodes[row];
        node.value = links[row].value;
        node.parent = links[row].parent == none ? rowCount : links[row].parent;
        m_nodes[node.parent].children.push_back(row);
        m_nodes[node.parent].childSum += node.value;
    }
    Node& top = m_nodes.back();
    top.value = top.childSum;
    m_root = top.children.size() == 1 ? top.children.front() : rowCount;
    for (std::vector<int> open{m_root}; !open.empty();) {
        Node& node = m_nodes[open.back()];
        open.pop_back();
        node.linked = true;
        std::ranges::sort(node.children, {}, [&](int child) { return std::pair(-value(child), child); });
        open.insert(open.end(), node.children.begin(), node.children.end());
    }
}

std::vector<FlameTree::Box> FlameTree::layOut(int top, double narrowest) const
{
    if (m_nodes.size() == 1)
        return {};
    std::vector<Box> boxes{{top, 0, 0, 1}};
    for (std::size_t next = 0; next < boxes.size(); ++next) {
        const Box box = boxes[next];
        const Node& node = m_nodes[box.node];
        // Where a measure does not add up, such as a peak, the children share their parent's width.
        const double whole = std::max(node.value, node.childSum);
        double left = box.left;
        for (const int child : node.children) {
            const double width = whole > 0 ? box.width * value(child) / whole : 0;
            if (width < narrowest)
                break;
            boxes.push_back({child, box.depth + 1, left, width});
            left += width;
        }
    }
    return boxes;
}

} // namespace tensorbench::ui
