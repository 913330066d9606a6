// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/allocator/target.h"
#include "core/memory/trace/breakdown.h"

#include <set>

namespace tensorbench::memory {

/// Why the allocator is called.
struct AllocatorCall {
    enum class Purpose : std::uint8_t { Block, CublasWorkspace, Preallocation, EmptyCache };

    Purpose purpose = Purpose::Block;
    std::size_t span = 0, event = 0; ///< Of the trace. A call for no block comes just before the event.
    std::size_t block = 0;
};

inline std::int64_t cublasWorkspaceBytes(double capability)
{
    return capability >= 9 ? 32 << 20 : 8'519'680;
}

/// Calls the allocator as the steps would on the target's GPU. `announce(AllocatorCall)` comes before each.
template <typename Allocator, typename Announce>
void replayCalls(const Target& target, const Trace& trace, const std::vector<Block>& blocks,
                 Allocator& allocator, Announce announce)
{
    using Purpose = AllocatorCall::Purpose;
    // The backward pass runs on a thread of its own, and each thread has a cuBLAS handle.
    std::set<Phase> lackingWorkspace{Phase::Forward, Phase::Backward};
    const auto enter = [&](std::size_t index) {
        const Span& span = trace.spans[index];
        if (lackingWorkspace.erase(span.phase) > 0) {
            announce(AllocatorCall{Purpose::CublasWorkspace, index, span.firstEvent});
            allocator.allocate(cublasWorkspaceBytes(target.capability));
        }
        if (span.phase == Phase::Build && span.layer == loadSpan && trace.preallocatedBytes > 0) {
            announce(AllocatorCall{Purpose::Preallocation, index, span.firstEvent});
            allocator.free(allocator.allocate(trace.preallocatedBytes));
        }
        if (span.phase == Phase::Build && span.layer == emptyCacheSpan) {
            announce(AllocatorCall{Purpose::EmptyCache, index, span.firstEvent});
            allocator.releaseFreeSegments();
        }
    };
    std::vector<typename Allocator::Address> addresses(blocks.size());
    walk(trace, enter, [&](std::size_t span, std::size_t event, std::size_t block) {
        if (!reachesCard(trace, blocks[block]))
            return;
        announce(AllocatorCall{Purpose::Block, span, event, block});
        if (trace.events[event] > 0)
            addresses[block] = allocator.allocate(blocks[block].bytes);
        else
            allocator.free(addresses[block]);
    });
}

} // namespace tensorbench::memory
