// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/layout.h"

#include <utility>

namespace tensorbench::contraction {
namespace {

Labels concatenated(const Labels& first, const Labels& second, const Labels& third)
{
    Labels all;
    all.reserve(first.size() + second.size() + third.size());
    for (const Labels* part : {&first, &second, &third})
        all.insert(all.end(), part->begin(), part->end());
    return all;
}

OperandLayout asMatrices(Labels stored, const Labels& batch, const Labels& rows, const Labels& columns)
{
    Labels needed = concatenated(batch, rows, columns);
    const bool isTransposed = stored != needed && stored == concatenated(batch, columns, rows);
    if (isTransposed)
        needed = stored;
    return {std::move(stored), std::move(needed), isTransposed};
}

} // namespace

const AxisRoles& AxisSorter::sort(const Labels& left, const Labels& right, const Labels& result)
{
    enum Place : unsigned char { Nowhere, OnTheRight, InTheResult };
    for (Labels* group : {&m_roles.batch, &m_roles.left, &m_roles.summed, &m_roles.right})
        group->clear();
    for (const Label label : right)
        m_places[label] = OnTheRight;
    for (const Label label : result)
        m_places[label] |= InTheResult;
    for (const Label label : left) {
        const unsigned char place = std::exchange(m_places[label], Nowhere);
        if (m_sizes[label] > 1)
            (place == OnTheRight    ? m_roles.summed
             : place == InTheResult ? m_roles.left
                                    : m_roles.batch)
                .push_back(label);
    }
    for (const Label label : right) {
        if (std::exchange(m_places[label], Nowhere) != Nowhere && m_sizes[label] > 1)
            m_roles.right.push_back(label);
    }
    for (const Label label : result)
        m_places[label] = Nowhere;
    return m_roles;
}

Labels StepLayout::result() const
{
    return concatenated(roles.batch, roles.left, roles.right);
}

LayoutPlanner::LayoutPlanner(const Network& network, const std::vector<Labels>& axes)
    : m_axes(axes), m_sorter(network), m_stored(axes.size())
{
    for (int input = 0; input < network.inputCount(); ++input)
        m_stored[input] = storedAxes(axes[input], network);
}

StepLayout LayoutPlanner::plan(int node, std::array<int, 2> operands, bool rightIsLarger)
{
    Labels left = std::move(m_stored[operands[0]]);
    Labels right = std::move(m_stored[operands[1]]);
    StepLayout layout{rightIsLarger ? m_sorter.sort(right, left, m_axes[node])
                                    : m_sorter.sort(left, right, m_axes[node])};
    AxisRoles& roles = layout.roles;
    if (rightIsLarger)
        std::swap(roles.left, roles.right);
    layout.operands = {asMatrices(std::move(left), roles.batch, roles.left, roles.summed),
                       asMatrices(std::move(right), roles.batch, roles.summed, roles.right)};
    m_stored[node] = layout.result();
    return layout;
}

Labels storedAxes(Labels axes, const Network& network)
{
    std::erase_if(axes, [&](Label label) { return network.sizes[label] == 1; });
    return axes;
}

} // namespace tensorbench::contraction
