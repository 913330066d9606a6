// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/trace/scaling.h"

#include "core/memory/trace/breakdown.h"
#include "core/memory/trace/description.h"

#include <algorithm>
#include <cmath>

namespace tensorbench::memory {
namespace {

struct Anchor {
    long double batch;
    const Trace* trace;
};

std::vector<Anchor> nearestFirst(const TracesByBatch& known, std::int64_t batch)
{
    std::vector<Anchor> anchors;
    // At batch 1 PyTorch skips copies that every larger batch needs, so it is a last resort.
    for (const auto& [size, trace] : known)
        if (size > 1 || known.size() <= 2)
            anchors.push_back({static_cast<long double>(size), &trace});
    std::ranges::stable_sort(anchors, {}, [&](const Anchor& anchor) {
        return std::abs(anchor.batch - static_cast<long double>(batch));
    });
    return anchors;
}

/// Newton's form, which leaves a constant or linear size free of rounding error.
template <typename Value>
long double interpolate(const std::vector<Anchor>& anchors, long double batch, Value value)
{
    const auto slope = [&](const Anchor& a, const Anchor& b) {
        return (static_cast<long double>(value(*b.trace)) - value(*a.trace)) / (b.batch - a.batch);
    };
    long double gain = slope(anchors[0], anchors[1]);
    if (anchors.size() > 2)
        gain += (batch - anchors[1].batch) * (slope(anchors[1], anchors[2]) - gain) /
                (anchors[2].batch - anchors[0].batch);
    return value(*anchors[0].trace) + (batch - anchors[0].batch) * gain;
}

/// Gives each block the size that `sizeOf(event, block)` returns.
template <typename Size>
Trace resized(Trace trace, Size sizeOf)
{
    double turnover = 0;
    std::size_t block = 0;
    for (std::size_t event = 0; event < trace.events.size(); ++event) {
        if (trace.events[event] < 0)
            continue;
        const long double bytes = std::max<long double>(sizeOf(event, block++), 1);
        requireCountable(turnover += static_cast<double>(bytes));
        trace.events[event] = std::llround(bytes);
    }
    return trace;
}

bool followsBatch(const Trace& trace, const Block& block)
{
    const Phase phase = trace.spans[block.span].phase;
    return phase != Phase::Build && phase != Phase::Optimizer && block.role != Role::Gradients;
}

std::int64_t peakThatFollowsBatch(const Trace& trace)
{
    const std::vector<Block> blocks = classifyBlocks(trace);
    const auto sizeOf = [&](std::size_t, std::size_t block) {
        return followsBatch(trace, blocks[block]) ? blocks[block].bytes : 0;
    };
    return std::max<std::int64_t>(peakOf(resized(trace, sizeOf)).total(), 1);
}

Trace stretched(std::vector<Anchor> anchors, long double batch)
{
    const Trace& nearest = *anchors[0].trace;
    long double factor = batch / anchors[0].batch;
    if (anchors.size() > 1) {
        anchors.resize(2);
        const long double fitted =
            interpolate(anchors, batch, peakThatFollowsBatch) / peakThatFollowsBatch(nearest);
        if ((fitted > 1) == (factor > 1) && fitted > 0)
            factor = fitted;
    }
    const std::vector<Block> blocks = classifyBlocks(nearest);
    return resized(nearest, [&](std::size_t, std::size_t block) {
        return blocks[block].bytes * (followsBatch(nearest, blocks[block]) ? factor : 1);
    });
}

/// Each size follows the line through two batch sizes. describeBlocks() drops a shape that then misses its
/// block's size.
void scaleShape(Description& near, const Description& far, long double position)
{
    if (!near.shape || !far.shape || near.shape->size() != far.shape->size()) {
        near.shape.reset();
        return;
    }
    for (std::size_t axis = 0; axis < near.shape->size(); ++axis) {
        std::int64_t& size = (*near.shape)[axis];
        size += std::llround(static_cast<long double>((*far.shape)[axis] - size) * position);
    }
}

Describer scaledDescriber(const Anchor& near, const Anchor& far, long double batch)
{
    return describerFrom([near = near.trace->describer, far = far.trace->describer,
                          position = (batch - near.batch) / (far.batch - near.batch)] {
        Descriptions descriptions = recordedBy(near), others = recordedBy(far);
        others.resize(descriptions.size());
        for (std::size_t block = 0; block < descriptions.size(); ++block)
            scaleShape(descriptions[block], others[block], position);
        return descriptions;
    });
}

} // namespace

Trace scaleTrace(const TracesByBatch& known, std::int64_t batch)
{
    if (known.contains(batch))
        return known.at(batch);
    const auto size = static_cast<long double>(batch);
    const std::vector<Anchor> anchors = nearestFirst(known, batch);
    const Trace& nearest = *anchors.at(0).trace;
    std::vector<Anchor> alike;
    for (const Anchor& anchor : anchors)
        if (alike.size() < 3 && sameStructure(*anchor.trace, nearest))
            alike.push_back(anchor);

    const auto blockSize = [&](std::size_t event, std::size_t) {
        return interpolate(alike, size, [&](const Trace& trace) { return trace.events[event]; });
    };
    Trace trace = alike.size() > 1 ? resized(nearest, blockSize) : stretched(anchors, size);
    if (alike.size() > 1)
        trace.describer = scaledDescriber(alike[0], alike[1], size);
    const auto growth = static_cast<double>(size / anchors[0].batch);
    if (anchors.size() > 1)
        trace.work = extrapolate(
            nearest.work, anchors[1].trace->work,
            static_cast<double>((size - anchors[0].batch) / (anchors[1].batch - anchors[0].batch)));
    trace.seconds *= growth;
    return trace;
}

} // namespace tensorbench::memory
