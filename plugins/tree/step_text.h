// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/analysis.h"

// A step's operands in words. Long lists are cut, so that a table grows only linearly with the tree.
namespace tensorbench::contraction {

/// Writes a shape with runs of equal sizes as powers, such as "3×2^40×5".
std::string dimensionsText(const Labels& axes, const Network& network);

/// "a b, b c → a c"
std::string indicesText(const Step& step, const Analysis& analysis, const Network& network);

/// The input tensors beneath a node: their number, and the first few.
class InputList {
public:
    InputList() = default;
    explicit InputList(int input) : m_count(1), m_runs{{input, input}} {}
    InputList(const InputList& left, const InputList& right);

    /// "0–3, 7, 9 and 40 more"
    std::string text() const;

private:
    int m_count = 0;
    int m_knownUpTo = std::numeric_limits<int>::max();
    std::vector<std::array<int, 2>> m_runs; ///< The first and last of consecutive inputs, in order.
};

} // namespace tensorbench::contraction
