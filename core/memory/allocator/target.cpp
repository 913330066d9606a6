// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/allocator/target.h"

#include "core/base/machine.h"
#include "core/memory/allocator/caching_allocator.h"
#include "core/memory/trace/breakdown.h"

#include <algorithm>
#include <set>

namespace tensorbench::memory {
namespace {

std::int64_t cublasWorkspaceBytes(double capability)
{
    return capability >= 9 ? 32 << 20 : 8'519'680;
}

Usage replayOnGpu(const Target& target, const Trace& trace, const std::vector<Block>& blocks,
                  CachingAllocator::SegmentOrder order)
{
    // A model is built on the host, and only its weights are moved to the card.
    const auto reachesCard = [&](std::size_t block) {
        return trace.spans[blocks[block].span].phase != Phase::Build || blocks[block].role == Role::Weights;
    };
    // The backward pass runs on a thread of its own, and each thread has a cuBLAS handle.
    std::set<Phase> lackingWorkspace{Phase::Forward, Phase::Backward};
    CachingAllocator allocator(target.tensorLimit(), order);
    std::vector<CachingAllocator::Address> addresses;
    for (std::size_t span = 0; span < trace.spans.size(); ++span) {
        if (lackingWorkspace.erase(trace.spans[span].phase) > 0)
            allocator.allocate(cublasWorkspaceBytes(target.capability));
        for (std::size_t index = trace.spans[span].firstEvent; index < trace.endOf(span); ++index) {
            const std::int64_t event = trace.events[index];
            if (event > 0)
                addresses.push_back(reachesCard(addresses.size()) ? allocator.allocate(event) : 0);
            else if (const auto block = static_cast<std::size_t>(~event); reachesCard(block))
                allocator.free(addresses[block]);
        }
    }
    return {allocator.peakAllocated(), allocator.peakReserved()};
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
    if (target.isGpu()) {
        // The driver mostly gives falling addresses, but does not promise to. The larger result is the safe
        // one.
        const std::vector<Block> blocks = classifyBlocks(trace);
        const Usage falling = replayOnGpu(target, trace, blocks, CachingAllocator::SegmentOrder::Falling);
        const Usage rising = replayOnGpu(target, trace, blocks, CachingAllocator::SegmentOrder::Rising);
        return {falling.allocated, std::max(falling.reserved, rising.reserved)};
    }
    const std::int64_t peak = peakOf(trace).total();
    return {peak, peak};
}

} // namespace tensorbench::memory
