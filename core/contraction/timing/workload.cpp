// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/timing/workload.h"

#include "core/base/errors.h"
#include "core/base/stopwatch.h"

#include <algorithm>

namespace tensorbench::contraction {

Workload::Workload(const Tree& tree, const Analysis& analysis, const Roofline& roofline)
    : m_shapes(analysis.shapes)
{
    if (toDouble(analysis.totalFlops()) > 1e290)
        badInput("The tree takes {} multiply-adds, too many to put a time on. Improve it with --optimize.",
                 scientific(analysis.totalFlops(), 1));
    const Network& network = tree.network;
    LayoutPlanner planner(network, analysis.axes);
    for (const Step& step : analysis.steps) {
        const auto add = [&](const Kernel& kernel) {
            Entry& entry = m_kernels[kernel];
            entry.time.seconds = roofline.seconds(kernel);
            entry.shapes.push_back(step.shapeNumber);
        };
        const StepLayout layout = planner.plan(step.node, step.operands, step.shape.n > step.shape.m);
        add(Kernel::product(layout, network.sizes));
        for (const int side : {0, 1}) {
            const OperandLayout& operand = layout.operands[side];
            if (operand.needsCopy())
                add(Kernel::copy(operand, network.sizes));
            const int node = step.operands[side];
            if (node < network.inputCount() && analysis.axes[node] != network.inputs[node])
                add(Kernel::copy({operand.stored, operand.stored}, network.sizes));
        }
    }
}

void Workload::measure(KernelTimer& timer, double seconds, const std::function<void(double)>& onProgress)
{
    // The cheapest come first, each with the weight of itself and all that are cheaper.
    struct Pending {
        const Kernel* kernel;
        Entry* entry;
        double weightLeft = 0;
    };
    std::vector<Pending> queue;
    queue.reserve(m_kernels.size());
    for (auto& [kernel, entry] : m_kernels)
        queue.push_back({&kernel, &entry});
    std::ranges::sort(queue, {}, [](const Pending& pending) { return pending.entry->seconds(); });
    double weight = 0;
    for (Pending& pending : queue)
        pending.weightLeft = weight += pending.entry->seconds();

    const double wholeWeight = weight;
    const Stopwatch stopwatch;
    for (; !queue.empty() && stopwatch.seconds() < seconds; queue.pop_back()) {
        const auto [kernel, entry, weightLeft] = queue.back();
        onProgress(std::max(stopwatch.seconds() / seconds, 1 - weightLeft / wholeWeight));
        // Half of the time left goes by weight and half evenly.
        const double share = (entry->seconds() / weightLeft + 1.0 / static_cast<double>(queue.size())) / 2;
        entry->time = timer.measure(*kernel, std::max(0.0, seconds - stopwatch.seconds()) * share);
    }
    scalePredictions(timer.roofline());
}

/// Kernels that did not run are taken to be as far below the roof as the median of their kind.
void Workload::scalePredictions(const Roofline& roofline)
{
    std::array<std::vector<double>, 2> slowdowns;
    for (const auto& [kernel, entry] : m_kernels) {
        if (entry.time.source != TimeSource::Predicted)
            slowdowns[kernel.isCopy()].push_back(entry.time.seconds / roofline.seconds(kernel));
    }
    for (std::vector<double>& ofKind : slowdowns)
        std::ranges::sort(ofKind);
    for (auto& [kernel, entry] : m_kernels) {
        const std::vector<double>& ofKind = slowdowns[kernel.isCopy()];
        if (entry.time.source == TimeSource::Predicted && !ofKind.empty())
            entry.time.seconds = roofline.seconds(kernel) * ofKind[ofKind.size() / 2];
    }
}

std::vector<ShapeTime> Workload::byShape() const
{
    std::vector<ShapeTime> times;
    times.reserve(m_shapes.size());
    for (const ShapeTotal& total : m_shapes)
        times.push_back({total});
    for (const auto& [kernel, entry] : m_kernels) {
        for (const std::size_t shape : entry.shapes) {
            ShapeTime& time = times[shape];
            (kernel.isCopy() ? time.copySeconds : time.productSeconds) += entry.time.seconds;
            time.unmeasuredSeconds += entry.time.source == TimeSource::Measured ? 0 : entry.time.seconds;
            time.source = std::max(time.source, entry.time.source);
        }
    }
    std::ranges::sort(times, std::greater(), &ShapeTime::seconds);
    return times;
}

} // namespace tensorbench::contraction
