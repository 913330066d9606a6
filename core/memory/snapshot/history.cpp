// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/snapshot/history.h"

#include <algorithm>
#include <tuple>
#include <unordered_map>

namespace tensorbench::snapshot {
namespace {

/// Pairs allocations with frees by their address.
class BlockMatcher {
public:
    void apply(const Event& event, std::int64_t now)
    {
        if (event.action == Action::Allocate) {
            if (Entry* previous = latestAt(event.address); previous && previous->isOpen())
                closeUnrecorded(*previous, now);
            add(now, event.address, event.bytes, {event.stack, event.arena, event.note, event.category});
        } else if (event.action == Action::RequestFree || event.action == Action::CompleteFree) {
            free(event, now);
        } else if (event.action == Action::Annotate) {
            m_annotations[event.address] = event.note;
        }
    }

    History finish(const Device& device) &&
    {
        for (const FinalBlock& block : device.blocks)
            confirm(block, std::ssize(device.events));
        for (Entry& entry : m_entries) {
            if (entry.isOpen() && !entry.isFinal)
                closeUnrecorded(entry, Timeline::never);
            if (entry.source.stack == StackId::None && m_freesRepeatStacks && !m_history.freesHaveOwnStacks)
                entry.source.stack = entry.source.freeStack;
        }
        m_history.timeline.blocks.reserve(m_entries.size());
        m_history.sources.reserve(m_entries.size());
        for (const bool isOlder : {true, false}) {
            for (const Entry& entry : m_entries) {
                if ((entry.block.allocatedAt == 0) != isOlder)
                    continue;
                m_history.timeline.blocks.push_back(entry.block);
                m_history.sources.push_back(entry.source);
            }
        }
        return std::move(m_history);
    }

private:
    struct Entry {
        Timeline::Block block;
        BlockSource source;
        bool isFinal = false;

        bool isOpen() const { return block.freedAt == Timeline::never; }
    };

    Entry* latestAt(std::int64_t address)
    {
        const auto found = m_latest.find(address);
        return found == m_latest.end() ? nullptr : &m_entries[found->second];
    }

    Entry& add(std::int64_t now, std::int64_t address, std::int64_t bytes, const BlockSource& source)
    {
        m_latest[address] = m_entries.size();
        m_entries.push_back({{.allocatedAt = now, .bytes = bytes, .address = address}, source});
        return m_entries.back();
    }

    /// An annotation may come before the event that first shows a block older than the history.
    void takeAnnotation(Entry& entry)
    {
        if (const auto annotation = m_annotations.extract(entry.block.address))
            entry.source.note = annotation.mapped();
    }

    void free(const Event& event, std::int64_t now)
    {
        Entry* entry = latestAt(event.address);
        if (!entry)
            entry = &add(0, event.address, event.bytes, {.arena = event.arena});
        if (!entry->isOpen()) {
            m_history.mismatches += event.action == Action::CompleteFree ? 1 : 0;
            return;
        }
        takeAnnotation(*entry);
        if (entry->source.freeRequestedAt == Timeline::never)
            std::tie(entry->source.freeRequestedAt, entry->source.freeStack) = std::tuple(now, event.stack);
        if (event.action == Action::CompleteFree)
            entry->block.freedAt = now;
        if (entry->block.allocatedAt > 0 && event.stack != StackId::None)
            (event.stack == entry->source.stack ? m_freesRepeatStacks : m_history.freesHaveOwnStacks) = true;
    }

    /// Ends a block that is gone although no event completed its free.
    void closeUnrecorded(Entry& entry, std::int64_t latest)
    {
        m_history.mismatches += entry.source.freeRequestedAt == Timeline::never ? 1 : 0;
        entry.block.freedAt = std::min(entry.source.freeRequestedAt, latest);
    }

    void confirm(const FinalBlock& block, std::int64_t end)
    {
        Entry* entry = latestAt(block.address);
        if (!entry || !entry->isOpen()) {
            m_history.mismatches += entry ? 1 : 0;
            entry = &add(entry ? end : 0, block.address, block.bytes, {.arena = block.arena});
        }
        entry->isFinal = true;
        takeAnnotation(*entry);
        if (entry->source.stack == StackId::None)
            entry->source.stack = block.stack;
    }

    History m_history;
    bool m_freesRepeatStacks = false;
    std::vector<Entry> m_entries;
    std::unordered_map<std::int64_t, std::size_t> m_latest;
    std::unordered_map<std::int64_t, NoteId> m_annotations;
};

/// Works back from the final segments, since the history may have begun late.
std::vector<Timeline::Level> reservedLevels(const Device& device)
{
    std::vector<Timeline::Level> levels{{0, 0}};
    std::int64_t now = 0;
    for (const Event& event : device.events) {
        ++now;
        if (event.action == Action::AllocateSegment || event.action == Action::MapPages)
            levels.push_back({now, levels.back().bytes + event.bytes});
        else if (event.action == Action::FreeSegment || event.action == Action::UnmapPages)
            levels.push_back({now, levels.back().bytes - event.bytes});
    }
    std::int64_t initial = -levels.back().bytes;
    for (const Segment& segment : device.segments)
        initial += segment.bytes;
    initial = std::max(initial, -std::ranges::min(levels, {}, &Timeline::Level::bytes).bytes);
    for (Timeline::Level& level : levels)
        level.bytes += initial;
    return levels;
}

} // namespace

std::int64_t History::reservedAt(std::int64_t event) const
{
    const auto next = std::ranges::upper_bound(timeline.reserved, event, {}, &Timeline::Level::event);
    return next == timeline.reserved.begin() ? 0 : std::prev(next)->bytes;
}

std::int64_t History::mostReservedUntil(std::int64_t event) const
{
    std::int64_t most = 0;
    for (const Timeline::Level& level : timeline.reserved) {
        if (level.event <= event)
            most = std::max(most, level.bytes);
    }
    return most;
}

History reconstructHistory(const Device& device)
{
    BlockMatcher matcher;
    std::int64_t now = 0;
    for (const Event& event : device.events)
        matcher.apply(event, ++now);
    History history = std::move(matcher).finish(device);
    history.timeline.reserved = reservedLevels(device);
    if (const Timeline::Level peak = history.timeline.peak(); history.reservedAt(peak.event) < peak.bytes)
        history.timeline.reserved.clear();
    return history;
}

} // namespace tensorbench::snapshot
