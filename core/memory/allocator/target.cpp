// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/allocator/target.h"

#include "core/base/machine.h"
#include "core/memory/allocator/caching_allocator.h"
#include "core/memory/allocator/expandable_allocator.h"
#include "core/memory/allocator/replay.h"

#include <algorithm>
#include <future>

namespace tensorbench::memory {
namespace {

/// One small tensor that lands in the segment of a weight's freed 16-bit copy keeps all of it reserved.
std::int64_t roomForLoading(const Trace& trace, const std::vector<Block>& blocks)
{
    std::int64_t largest = 0;
    for (std::size_t span = 0; span < trace.spans.size() && trace.spans[span].phase == Phase::Build; ++span) {
        if (trace.spans[span].layer != upcastSpan)
            continue;
        for (std::size_t index = trace.spans[span].firstEvent; index < trace.endOf(span); ++index) {
            if (const std::int64_t event = trace.events[index]; event < 0)
                largest = std::max(largest, blocks[static_cast<std::size_t>(~event)].bytes);
        }
    }
    return trace.hasExpandableSegments ? 0 : largest;
}

/// cuDNN chooses its algorithms at run time, and some need more than the workspace in the trace. The share
/// is fitted to timm's published runs. A few convolutions, as in a patch embedding, do not matter.
std::int64_t roomForCudnn(const Trace& trace)
{
    constexpr std::ptrdiff_t few = 16;
    const bool isConvolutional = trace.labels && std::ranges::count(*trace.labels, "convolution") > few;
    return isConvolutional ? peakOf(trace).total() / 20 : 0;
}

Usage usageOnGpu(const Target& target, const Trace& trace)
{
    const std::vector<Block> blocks = classifyBlocks(trace);
    const std::int64_t spare = roomForLoading(trace, blocks) + roomForCudnn(trace);
    // The allocator gives back its free segments only when it runs out, so the replay must run out sooner.
    const std::int64_t capacity = target.tensorLimit() - spare;
    const auto replay = [&](auto allocator) {
        replayCalls(target, trace, blocks, allocator, [](const AllocatorCall&) {});
        return Usage{allocator.peakAllocated(), allocator.peakReserved(), spare};
    };
    if (trace.hasExpandableSegments)
        return replay(ExpandableAllocator(capacity));
    // The driver mostly gives falling addresses, but does not promise to. The larger result is safe.
    using enum CachingAllocator::SegmentOrder;
    constexpr std::size_t worthAThread = 5000;
    auto rising = std::async(trace.events.size() > worthAThread ? std::launch::async | std::launch::deferred
                                                                : std::launch::deferred,
                             replay, CachingAllocator(capacity, Rising));
    Usage usage = replay(CachingAllocator(capacity, Falling));
    usage.reserved = std::max(usage.reserved, rising.get().reserved);
    return usage;
}

} // namespace

Target cpuTarget(std::optional<std::int64_t> limit)
{
    // The rest is for the program itself, malloc's overhead and the machine's other work.
    const auto free = static_cast<std::int64_t>(availableMemoryBytes());
    return {.name = "this CPU",
            .device = "cpu",
            .limit = limit.value_or(free / 10 * 8),
            .freeBytes = free / 10 * 9};
}

Usage usageOn(const Target& target, const Trace& trace)
{
    if (target.isGpu())
        return usageOnGpu(target, trace);
    const std::int64_t peak = peakOf(trace).total();
    return {peak, peak};
}

} // namespace tensorbench::memory
