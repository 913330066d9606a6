// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/files/linear_path.h"

#include "core/base/errors.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace tensorbench::contraction {
namespace {

/// A list that grows at its end and shrinks anywhere, in logarithmic time. An item keeps the slot that it
/// was appended to, and a Fenwick tree counts the slots that are still filled.
class ShrinkingList {
public:
    ShrinkingList(int items, std::size_t appends) : m_counts(items + appends + 1)
    {
        while (m_size < items)
            append();
    }

    int size() const { return m_size; }
    int append()
    {
        change(m_slots, 1);
        return m_slots++;
    }
    void remove(int slot) { change(slot, -1); }

    int positionOf(int slot) const
    {
        int position = 0;
        for (; slot > 0; slot &= slot - 1)
            position += m_counts[slot];
        return position;
    }
    int slotAt(std::int64_t position) const
    {
        std::size_t slot = 0;
        for (std::size_t step = std::bit_floor(m_counts.size()); step > 0; step /= 2) {
            if (slot + step < m_counts.size() && m_counts[slot + step] <= position) {
                slot += step;
                position -= m_counts[slot];
            }
        }
        return static_cast<int>(slot);
    }

private:
    void change(int slot, int by)
    {
        m_size += by;
        for (++slot; slot < std::ssize(m_counts); slot += slot & -slot)
            m_counts[slot] += by;
    }

    std::vector<int> m_counts;
    int m_slots = 0;
    int m_size = 0;
};

} // namespace

Merges mergesOfPath(const LinearPath& path, int inputs, const std::string& origin)
{
    ShrinkingList list(inputs, path.size());
    std::vector<int> nodeInSlot(inputs);
    std::iota(nodeInSlot.begin(), nodeInSlot.end(), 0);
    Merges merges;
    for (std::size_t step = 0; step < path.size(); ++step) {
        std::vector<std::int64_t> sorted = path[step];
        std::ranges::sort(sorted);
        if (sorted.empty() || sorted.front() < 0 || sorted.back() >= list.size() ||
            std::ranges::adjacent_find(sorted) != sorted.end())
            badInput("{}: step {} of the path must name different positions from 0 to {}. Give the path in "
                     "opt_einsum's linear form, or leave it out.",
                     origin, step, list.size() - 1);
        std::vector<int> slots;
        for (const std::int64_t position : path[step])
            slots.push_back(list.slotAt(position));
        int node = -1;
        for (const int slot : slots) {
            list.remove(slot);
            if (node >= 0)
                merges.push_back({node, nodeInSlot[slot]});
            node = node < 0 ? nodeInSlot[slot] : inputs + static_cast<int>(merges.size()) - 1;
        }
        list.append();
        nodeInSlot.push_back(node);
    }
    if (list.size() != 1)
        badInput("{}: the path leaves {} tensors, not one. Complete it, or leave it out.", origin,
                 list.size());
    return merges;
}

LinearPath pathOfMerges(const Merges& merges)
{
    const int inputs = static_cast<int>(merges.size()) + 1;
    ShrinkingList list(inputs, merges.size());
    std::vector<int> slotOfNode(inputs + merges.size());
    std::iota(slotOfNode.begin(), slotOfNode.end(), 0);
    LinearPath path;
    for (const int merge : executionOrder(merges)) {
        const int left = slotOfNode[merges[merge][0]];
        const int right = slotOfNode[merges[merge][1]];
        path.push_back({list.positionOf(left), list.positionOf(right)});
        list.remove(left);
        list.remove(right);
        slotOfNode[inputs + merge] = list.append();
    }
    return path;
}

} // namespace tensorbench::contraction
