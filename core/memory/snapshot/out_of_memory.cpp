// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/snapshot/out_of_memory.h"

#include "core/memory/allocator/expandable_allocator.h"

#include <algorithm>
#include <map>

namespace tensorbench::snapshot {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;
/// Covers the rounding of a request up to a segment, and the end of a card that cudaMalloc cannot use.
constexpr std::int64_t segmentSlack = 64 * mebibyte;
/// Allowed for CUDA's own context, before anything is blamed on other processes.
constexpr std::int64_t contextAllowance = 1024 * mebibyte;

std::int64_t blockSizeFor(std::int64_t bytes)
{
    return std::max<std::int64_t>((bytes + 511) / 512, 1) * 512;
}

/// The history's blocks in an allocator with expandable segments, which has one range for each arena.
class ExpandableReplay {
public:
    explicit ExpandableReplay(const History& history) : m_history(history) {}

    void advanceTo(std::int64_t event)
    {
        const std::vector<Timeline::Block>& blocks = m_history.timeline.blocks;
        for (; m_next < blocks.size() && blocks[m_next].allocatedAt <= event; ++m_next) {
            freeUntil(blocks[m_next].allocatedAt);
            m_live.emplace(blocks[m_next].freedAt,
                           allocate(m_history.sources[m_next].arena, blocks[m_next].bytes));
            m_peakBytes = std::max(m_peakBytes, m_bytes);
        }
        freeUntil(event);
    }

    std::int64_t bytesWith(const Event& request)
    {
        const Placement placement = allocate(request.arena, request.bytes);
        const std::int64_t bytes = m_bytes;
        free(placement);
        return bytes;
    }

    std::int64_t peakBytes() const { return m_peakBytes; }

private:
    struct Placement {
        memory::ExpandableAllocator* allocator;
        memory::ExpandableAllocator::Address address;
    };

    Placement allocate(ArenaId arena, std::int64_t bytes)
    {
        memory::ExpandableAllocator& allocator = m_allocators.try_emplace(arena, 0).first->second;
        m_bytes -= allocator.bytesInUsedPages();
        const Placement placement{&allocator, allocator.allocate(blockSizeFor(bytes))};
        m_bytes += allocator.bytesInUsedPages();
        return placement;
    }

    void free(const Placement& placement)
    {
        m_bytes -= placement.allocator->bytesInUsedPages();
        placement.allocator->free(placement.address);
        m_bytes += placement.allocator->bytesInUsedPages();
    }

    void freeUntil(std::int64_t event)
    {
        for (; !m_live.empty() && m_live.begin()->first <= event; m_live.erase(m_live.begin()))
            free(m_live.begin()->second);
    }

    const History& m_history;
    std::map<ArenaId, memory::ExpandableAllocator> m_allocators;
    std::multimap<std::int64_t, Placement> m_live; ///< By the event that frees them.
    std::size_t m_next = 0;
    /// In pages that hold a block. The allocator unmaps the others before it fails.
    std::int64_t m_bytes = 0, m_peakBytes = 0;
};

/// The size of each segment at the event, by its address.
std::map<std::int64_t, std::int64_t> segmentsAt(const Device& device, std::int64_t event)
{
    std::map<std::int64_t, std::int64_t> segments;
    for (const Segment& segment : device.segments)
        segments[segment.address] = segment.bytes;
    for (auto later = device.events.rbegin(); later != device.events.rend() - event; ++later) {
        if (later->action == Action::AllocateSegment)
            segments.erase(later->address);
        else if (later->action == Action::FreeSegment)
            segments[later->address] = later->bytes;
    }
    return segments;
}

std::int64_t largestFreePiece(const std::map<std::int64_t, std::int64_t>& segments,
                              std::vector<const Timeline::Block*> alive)
{
    std::ranges::sort(alive, {}, &Timeline::Block::address);
    std::int64_t largest = 0;
    auto block = alive.begin();
    for (const auto& [start, bytes] : segments) {
        std::int64_t free = start;
        for (; block != alive.end() && (*block)->address < start + bytes; ++block) {
            largest = std::max(largest, (*block)->address - free);
            free = std::max(free, (*block)->address + blockSizeFor((*block)->bytes));
        }
        largest = std::max(largest, start + bytes - free);
    }
    return largest;
}

/// `usedBytes` counts blocks as the allocator rounds them. `formerRoom` is the most that it is known to
/// have had.
Cause causeOf(const Failure& failure, std::int64_t usedBytes, std::int64_t formerRoom)
{
    const std::int64_t request = failure.requestedBytes;
    if (failure.deviceFreeBytes >= request + segmentSlack)
        return Cause::Limit;
    // Free memory that was enough for the request, but not for a segment, is no evidence of fragmentation.
    const std::int64_t free = failure.deviceFreeBytes < request ? failure.deviceFreeBytes : 0;
    if (usedBytes + request <= failure.reservedBytes + free)
        return Cause::Fragmentation;
    const bool roomShrank = formerRoom > failure.availableBytes() + segmentSlack;
    return roomShrank && usedBytes + request <= formerRoom ? Cause::OtherProcesses : Cause::LiveTensors;
}

void judgeReplay(Failure& failure, ExpandableReplay& replay, const Event& request, std::int64_t mostReserved)
{
    replay.advanceTo(failure.event);
    // Under a limit, only what was reserved is known to be allowed.
    const bool isLimited = failure.cause == Cause::Limit;
    const std::int64_t room = isLimited ? mostReserved : failure.availableBytes();
    failure.expandableBytes = replay.bytesWith(request);
    if (replay.peakBytes() > std::max(room, mostReserved))
        failure.expandableBytes = std::max(*failure.expandableBytes, replay.peakBytes());
    if (const bool fits = *failure.expandableBytes <= room; fits || !isLimited)
        failure.expandableHelps = fits;
}

} // namespace

std::vector<Failure> explainFailures(const Device& device, const History& history, std::int64_t cardBytes)
{
    std::vector<Failure> failures;
    for (std::int64_t now = std::ssize(device.events); now > 0 && failures.size() < mostFailuresExplained;
         --now) {
        if (const Event& event = device.events[now - 1]; event.action == Action::OutOfMemory)
            failures.push_back({.event = now,
                                .stack = event.stack,
                                .requestedBytes = event.bytes,
                                .reservedBytes = history.reservedAt(now),
                                .deviceFreeBytes = event.deviceFreeBytes});
    }
    std::ranges::reverse(failures);

    ExpandableReplay replay(history);
    for (Failure& failure : failures) {
        const std::vector<const Timeline::Block*> alive = history.timeline.aliveAt(failure.event);
        std::int64_t usedBytes = 0;
        for (const Timeline::Block* block : alive) {
            failure.liveBytes += block->bytes;
            usedBytes += blockSizeFor(block->bytes);
        }
        if (history.timeline.reserved.empty())
            continue;
        const std::int64_t mostReserved = history.mostReservedUntil(failure.event);
        failure.cause = causeOf(failure, usedBytes, std::max(mostReserved, cardBytes - contextAllowance));
        failure.outsideBytes =
            std::max<std::int64_t>(std::max(mostReserved, cardBytes) - failure.availableBytes(), 0);
        if (device.hasExpandableSegments)
            continue;
        failure.largestFreePiece = largestFreePiece(segmentsAt(device, failure.event), alive);
        judgeReplay(failure, replay, device.events[failure.event - 1], mostReserved);
    }
    return failures;
}

} // namespace tensorbench::snapshot
