// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/layout.h"

#include <compare>

namespace tensorbench::contraction {

/// One call to LibTorch: a batched matrix product, or a copy with its axes in another order.
/// Sizes are doubles, so that a kernel far too large to run can be described and scaled down.
struct Kernel {
    static Kernel product(const StepLayout& layout, const std::vector<std::int64_t>& labelSizes);
    /// Axes that stay neighbours become one.
    static Kernel copy(const OperandLayout& layout, const std::vector<std::int64_t>& labelSizes);

    bool isCopy() const { return !order.empty(); }
    double multiplyAdds() const;
    std::array<double, 2> inputElements() const;
    double outputElements() const;
    double elements() const { return inputElements()[0] + inputElements()[1] + outputElements(); }
    /// About half the work, with the same pattern of access.
    Kernel halved() const;

    auto operator<=>(const Kernel&) const = default;

    std::vector<double> sizes;       ///< Batch, m, k and n; or a copy's axes as they are stored.
    std::vector<std::int64_t> order; ///< A copy's permutation.
    std::array<bool, 2> isTransposed{};
};

} // namespace tensorbench::contraction
