// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/memory_profile.h"

#include "core/contraction/layout.h"

namespace tensorbench::contraction {

MemoryProfile::MemoryProfile(const Tree& tree, const Analysis& analysis)
{
    const Network& network = tree.network;
    for (const Labels& input : network.inputs)
        resident += sizeOf(input, network.sizes);
    if (analysis.slices > 1 || tree.merges.empty())
        resident += sizeOf(network.output, projected(tree).sizes);
    peak = resident;

    LayoutPlanner planner(network, analysis.axes);
    Count intermediates;
    live.reserve(analysis.steps.size());
    for (const Step& step : analysis.steps) {
        const StepLayout layout = planner.plan(step.node, step.operands, step.shape.n > step.shape.m);
        intermediates += step.outputSize;
        Count& now = live.emplace_back(resident + intermediates);
        for (const int side : {0, 1}) {
            const int operand = step.operands[side];
            const Count size = step.shape.batch * step.shape.k * (side == 0 ? step.shape.m : step.shape.n);
            if (layout.operands[side].needsCopy())
                now += size;
            if (operand >= network.inputCount())
                intermediates -= size;
            else if (analysis.axes[operand] != network.inputs[operand])
                now += size;
        }
        peak = std::max(peak, now);
    }
}

double peakElements(const Tree& tree)
{
    return toDouble(MemoryProfile(tree, Analysis(tree)).peak);
}

} // namespace tensorbench::contraction
