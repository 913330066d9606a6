// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/timing/kernel.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tensorbench::contraction {

Kernel Kernel::product(const StepLayout& layout, const std::vector<std::int64_t>& labelSizes)
{
    Kernel kernel{.isTransposed = {layout.operands[0].isTransposed, layout.operands[1].isTransposed}};
    const AxisRoles& roles = layout.roles;
    for (const Labels* group : {&roles.batch, &roles.left, &roles.summed, &roles.right}) {
        double& size = kernel.sizes.emplace_back(1);
        for (const Label label : *group)
            size *= static_cast<double>(labelSizes[label]);
    }
    return kernel;
}

Kernel Kernel::copy(const OperandLayout& layout, const std::vector<std::int64_t>& labelSizes)
{
    Kernel kernel;
    std::map<std::ptrdiff_t, std::int64_t> axisAtDestination;
    std::ptrdiff_t previous = -2;
    for (const Label label : layout.stored) {
        const std::ptrdiff_t destination = std::ranges::find(layout.needed, label) - layout.needed.begin();
        if (destination != previous + 1) {
            axisAtDestination[destination] = std::ssize(kernel.sizes);
            kernel.sizes.push_back(1);
        }
        kernel.sizes.back() *= static_cast<double>(labelSizes[label]);
        previous = destination;
    }
    for (const auto& [destination, axis] : axisAtDestination)
        kernel.order.push_back(axis);
    return kernel.order.empty() ? Kernel{{1}, {0}} : kernel;
}

double Kernel::multiplyAdds() const
{
    return isCopy() ? 0 : outputElements() * sizes[2];
}

std::array<double, 2> Kernel::inputElements() const
{
    if (isCopy())
        return {outputElements(), 0};
    return {sizes[0] * sizes[1] * sizes[2], sizes[0] * sizes[2] * sizes[3]};
}

double Kernel::outputElements() const
{
    return isCopy() ? std::accumulate(sizes.begin(), sizes.end(), 1.0, std::multiplies())
                    : sizes[0] * sizes[1] * sizes[3];
}

Kernel Kernel::halved() const
{
    Kernel half = *this;
    // A copy keeps its fastest axes, and a product its matrices for as long as there are many of them.
    const bool takesFirst = isCopy() || sizes[0] > 64;
    const auto axis = takesFirst ? half.sizes.begin() : std::ranges::max_element(half.sizes);
    *axis = std::ceil(*axis / 2);
    if (isCopy() && *axis == 1 && sizes.size() > 1) {
        half.sizes.erase(axis);
        std::erase(half.order, 0);
        for (std::int64_t& position : half.order)
            --position;
    }
    return half;
}

} // namespace tensorbench::contraction
