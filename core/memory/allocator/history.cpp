// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/allocator/history.h"

#include "core/memory/allocator/caching_allocator.h"
#include "core/memory/allocator/expandable_allocator.h"

#include <algorithm>
#include <map>
#include <utility>

namespace tensorbench::memory {
namespace {

/// Disjoint ranges of addresses: the end of each, by its start.
using AddressRanges = std::map<std::int64_t, std::int64_t>;

/// The parts of a range that `ranges` do not cover.
AddressRanges uncovered(const AddressRanges& ranges, std::int64_t start, std::int64_t end)
{
    AddressRanges gaps;
    auto range = ranges.upper_bound(start);
    if (range != ranges.begin())
        --range;
    for (; range != ranges.end() && range->first < end; ++range) {
        if (range->first > start)
            gaps[start] = range->first;
        start = std::max(start, range->second);
    }
    if (start < end)
        gaps[start] = end;
    return gaps;
}

/// Adds a range that starts no lower than the others, and joins it to the last one if they touch.
void appendRange(AddressRanges& ranges, std::int64_t start, std::int64_t end)
{
    if (!ranges.empty() && ranges.rbegin()->second >= start)
        ranges.rbegin()->second = end;
    else
        ranges.emplace_hint(ranges.end(), start, end);
}

/// The base of the allocators below, which pass each call on and write down what it did.
class HistoryKeeper {
public:
    using Address = std::int64_t;
    using Action = AllocatorHistory::Action;

    void announce(const AllocatorCall& call) { m_call = call; }

protected:
    void note(Action action, Address address, std::int64_t bytes)
    {
        m_history.entries.push_back({action, address, bytes, m_call});
        if (action == Action::Allocate)
            m_blocks[address] = address + bytes;
        else if (action != Action::Free)
            m_reserved += action == Action::Reserve ? bytes : -bytes;
    }
    void noteFree(Address address)
    {
        note(Action::Free, address, m_blocks.extract(address).mapped() - address);
    }

    AllocatorHistory m_history;
    AddressRanges m_blocks, m_segments;
    std::int64_t m_reserved = 0;

private:
    AllocatorCall m_call;
};

class CachingKeeper : public HistoryKeeper {
public:
    CachingKeeper(std::int64_t capacity, CachingAllocator::SegmentOrder order) : m_allocator(capacity, order)
    {
    }

    Address allocate(std::int64_t bytes)
    {
        const std::int64_t before = m_allocator.allocated();
        const Address address = m_allocator.allocate(bytes);
        // A block outside the known segments is at the start of a new one.
        if (!uncovered(m_segments, address, address + 1).empty()) {
            CachingAllocator empty(INT64_MAX);
            empty.allocate(bytes);
            if (m_reserved + empty.reserved() != m_allocator.reserved())
                noteReleases();
            m_segments[address] = address + empty.reserved();
            note(Action::Reserve, address, empty.reserved());
        }
        note(Action::Allocate, address, m_allocator.allocated() - before);
        return address;
    }
    void free(Address address)
    {
        m_allocator.free(address);
        noteFree(address);
    }
    void releaseFreeSegments()
    {
        m_allocator.releaseFreeSegments();
        noteReleases();
    }

    AllocatorHistory finish()
    {
        constexpr std::int64_t smallPoolSegment = 2 << 20;
        for (const auto& [start, end] : m_segments)
            m_history.segmentsAtEnd.push_back({start, end - start, end - start == smallPoolSegment});
        m_history.usage.reserved = m_allocator.peakReserved();
        return std::move(m_history);
    }

private:
    void noteReleases()
    {
        for (const auto& [start, end] : std::exchange(m_segments, {})) {
            if (const auto block = m_blocks.lower_bound(start); block != m_blocks.end() && block->first < end)
                m_segments[start] = end;
            else
                note(Action::Release, start, end - start);
        }
    }

    CachingAllocator m_allocator;
};

/// The allocator only counts its pages, so this follows which are mapped.
class ExpandableKeeper : public HistoryKeeper {
public:
    explicit ExpandableKeeper(std::int64_t capacity) : m_allocator(capacity), m_room(capacity) {}

    Address allocate(std::int64_t bytes)
    {
        const std::int64_t before = m_allocator.allocated();
        Address address = m_allocator.allocate(bytes);
        bytes = m_allocator.allocated() - before;
        if (address < 0)
            address += smallPoolShift;
        const auto [start, end] = pagesAround(address, address + bytes);
        std::int64_t missing = 0;
        for (const auto& [first, last] : uncovered(m_segments, start, end))
            missing += last - first;
        if (m_reserved + missing > m_room)
            releaseFreeSegments();
        for (const auto& [first, last] : uncovered(m_segments, start, end)) {
            m_segments[first] = last;
            note(Action::Reserve, first, last - first);
        }
        m_room = std::max(m_room, m_reserved);
        note(Action::Allocate, address, bytes);
        return address;
    }
    void free(Address address)
    {
        m_allocator.free(address < 0 ? address - smallPoolShift : address);
        noteFree(address);
    }
    void releaseFreeSegments()
    {
        AddressRanges used;
        for (const auto& [first, last] : m_blocks) {
            const auto [start, end] = pagesAround(first, last);
            appendRange(used, start, end);
        }
        for (const auto& [start, end] : joinedSegments()) {
            for (const auto& [first, last] : uncovered(used, start, end))
                note(Action::Release, first, last - first);
        }
        m_segments = std::move(used);
    }

    AllocatorHistory finish()
    {
        for (const auto& [start, end] : joinedSegments())
            m_history.segmentsAtEnd.push_back({start, end - start, start < 0});
        m_history.isExpandable = true;
        return std::move(m_history);
    }

private:
    /// Moves the small pool from far below the large one to a tebibyte below it.
    static constexpr std::int64_t smallPoolShift = -ExpandableAllocator::smallPoolStart - (1LL << 40);

    std::pair<Address, Address> pagesAround(Address start, Address end) const
    {
        const std::int64_t page = m_allocator.pageBytes(start);
        const auto down = [&](Address address) { return address - (address % page + page) % page; };
        return {down(start), down(end + page - 1)};
    }
    AddressRanges joinedSegments() const
    {
        AddressRanges joined;
        for (const auto& [start, end] : m_segments)
            appendRange(joined, start, end);
        return joined;
    }

    ExpandableAllocator m_allocator;
    std::int64_t m_room; ///< The capacity, or more once the steps have needed more.
};

class UncachedKeeper : public HistoryKeeper {
public:
    AllocatorHistory historyOf(const Trace& trace)
    {
        std::vector<Address> addresses{0};
        walk(
            trace, [](std::size_t) {},
            [&](std::size_t span, std::size_t event, std::size_t block) {
                announce({AllocatorCall::Purpose::Block, span, event, block});
                if (const std::int64_t bytes = trace.events[event]; bytes > 0) {
                    note(Action::Reserve, addresses[block], bytes);
                    note(Action::Allocate, addresses[block], bytes);
                    addresses.push_back(addresses[block] + bytes);
                } else {
                    noteFree(addresses[block]);
                    note(Action::Release, addresses[block], addresses[block + 1] - addresses[block]);
                }
            });
        for (const auto& [start, end] : m_blocks)
            m_history.segmentsAtEnd.push_back({start, end - start});
        return std::move(m_history);
    }
};

AllocatorHistory historyOnGpu(const Target& target, const Trace& trace, const Usage& usage)
{
    const std::vector<Block> blocks = classifyBlocks(trace);
    const std::int64_t capacity = target.tensorLimit() - usage.spare;
    const auto historyBy = [&](auto keeper) {
        replayCalls(target, trace, blocks, keeper, [&](const AllocatorCall& call) { keeper.announce(call); });
        return keeper.finish();
    };
    if (trace.hasExpandableSegments)
        return historyBy(ExpandableKeeper(capacity));
    using enum CachingAllocator::SegmentOrder;
    AllocatorHistory falling = historyBy(CachingKeeper(capacity, Falling));
    if (falling.usage.reserved == usage.reserved)
        return falling;
    return historyBy(CachingKeeper(capacity, Rising));
}

/// The allocators count from zero or from the ends of 64 bits. A driver's addresses have 47.
void moveToUsualAddresses(AllocatorHistory& history)
{
    constexpr std::int64_t usual = 0x7000'0000'0000;
    if (history.entries.empty())
        return;
    const std::int64_t lowest =
        std::ranges::min(history.entries, {}, &AllocatorHistory::Entry::address).address;
    for (AllocatorHistory::Entry& entry : history.entries)
        entry.address = entry.address - lowest + usual;
    for (AllocatorHistory::Segment& segment : history.segmentsAtEnd)
        segment.address = segment.address - lowest + usual;
}

} // namespace

AllocatorHistory historyOn(const Target& target, const Trace& trace)
{
    const Usage usage = usageOn(target, trace);
    AllocatorHistory history =
        target.isGpu() ? historyOnGpu(target, trace, usage) : UncachedKeeper().historyOf(trace);
    history.usage = usage;
    moveToUsualAddresses(history);
    return history;
}

const Description& descriptionOf(const AllocatorCall& call, const Descriptions& descriptions)
{
    using Purpose = AllocatorCall::Purpose;
    static const Description workspace{"cuBLAS workspace", "overhead"},
        preallocation{"warm-up of the allocator", "overhead"}, emptying{"empty_cache", "overhead"};
    if (call.purpose == Purpose::Block)
        return descriptions.at(call.block);
    if (call.purpose == Purpose::CublasWorkspace)
        return workspace;
    return call.purpose == Purpose::Preallocation ? preallocation : emptying;
}

} // namespace tensorbench::memory
