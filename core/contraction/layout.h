// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/network.h"

// How tensors lie in memory when every step is a batched matrix product. The memory profile, the
// estimate of the time and the real contraction all follow this one plan.
namespace tensorbench::contraction {

struct AxisRoles {
    Labels batch;  ///< In both operands and the result.
    Labels left;   ///< In the left operand and the result.
    Labels summed; ///< In both operands.
    Labels right;  ///< In the right operand and the result.
};

/// Sorts a step's axes by role, and leaves out those of size 1.
class AxisSorter {
public:
    explicit AxisSorter(const Network& network) : m_sizes(network.sizes), m_places(network.sizes.size()) {}

    /// Shared axes keep the left operand's order. The result is valid until the next call.
    const AxisRoles& sort(const Labels& left, const Labels& right, const Labels& result);

private:
    const std::vector<std::int64_t>& m_sizes;
    std::vector<unsigned char> m_places;
    AxisRoles m_roles;
};

struct OperandLayout {
    Labels stored; ///< Slowest axis first.
    Labels needed; ///< Batch, rows, columns; or batch, columns, rows if `isTransposed`.
    bool isTransposed = false;

    bool needsCopy() const { return stored != needed; }
};

struct StepLayout {
    AxisRoles roles;
    std::array<OperandLayout, 2> operands;

    Labels result() const;
};

/// Lays out the steps of a tree as they run.
class LayoutPlanner {
public:
    /// `axes` are those of every node, within one slice.
    LayoutPlanner(const Network& network, const std::vector<Labels>& axes);

    /// Call it once for each step, operands first. Avoids copying the larger operand where it can.
    StepLayout plan(int node, std::array<int, 2> operands, bool rightIsLarger);

private:
    const std::vector<Labels>& m_axes;
    AxisSorter m_sorter;
    std::vector<Labels> m_stored;
};

/// Removes the axes of size 1, which do not affect the layout.
Labels storedAxes(Labels axes, const Network& network);

} // namespace tensorbench::contraction
