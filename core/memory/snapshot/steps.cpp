// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/snapshot/steps.h"

#include <algorithm>
#include <map>
#include <utility>

namespace tensorbench::snapshot {
namespace {

/// Finds the events at the times of annotations.
class EventClock {
public:
    explicit EventClock(const Device& device)
    {
        if (device.annotations.empty())
            return;
        // Threads take their times before the allocator's lock, so times may step back a little.
        m_times.reserve(device.events.size());
        for (const Event& event : device.events)
            m_times.push_back(std::max(event.microseconds, m_times.empty() ? 0 : m_times.back()));
    }

    /// The first event after the annotation.
    std::int64_t eventAfter(const Annotation& annotation) const
    {
        const auto next = annotation.isStart ? std::ranges::lower_bound(m_times, annotation.microseconds)
                                             : std::ranges::upper_bound(m_times, annotation.microseconds);
        return next - m_times.begin() + 1;
    }

private:
    std::vector<std::int64_t> m_times;
};

/// A fused optimizer allocates nothing, but still leaves its annotation.
std::vector<std::int64_t> annotatedStepEnds(const Recording& recording, const Device& device)
{
    const EventClock clock(device);
    std::vector<std::int64_t> ends;
    NoteId optimizer = NoteId::None;
    for (const Annotation& annotation : device.annotations) {
        if (annotation.isStart || !recording.note(annotation.name).starts_with("Optimizer.step#"))
            continue;
        if (optimizer == NoteId::None)
            optimizer = annotation.name;
        // Annotations outlast a history that wrapped.
        const std::int64_t event = clock.eventAfter(annotation);
        if (annotation.name == optimizer && event > (ends.empty() ? 1 : ends.back()))
            ends.push_back(event);
    }
    return ends;
}

/// Finds a loop without a backward pass, by an allocation that recurs evenly through most of the history.
class LoopFinder {
public:
    LoopFinder(const Origins& origins, const History& history)
        : m_origins(origins), m_blocks(history.timeline.blocks), m_sources(history.sources)
    {
        m_first = std::ranges::upper_bound(m_blocks, 0, {}, &Timeline::Block::allocatedAt) - m_blocks.begin();
    }

    std::vector<std::int64_t> find(bool bySize) const
    {
        std::map<std::pair<StackId, std::int64_t>, Indices> uses;
        std::vector<const Indices*> candidates;
        bool hasForward = false;
        for (std::size_t index = m_first; index < m_blocks.size(); ++index) {
            const StackId stack = m_sources[index].stack;
            Indices& indices = uses[{stack, bySize ? m_blocks[index].bytes : 0}];
            // Within a model, only its first allocation can mark a step. The others may mark layers.
            const Activity activity = m_origins[stack].activity;
            const bool startsModel = activity == Activity::Forward && !std::exchange(hasForward, true);
            if (indices.empty() && (activity == Activity::Other || startsModel))
                candidates.push_back(&indices);
            indices.push_back(index);
        }
        constexpr int mostTries = 16;
        int tries = 0;
        for (const Indices* indices : candidates) {
            if (!isEven(*indices) || ++tries > mostTries || !isStep(*indices, bySize))
                continue;
            std::vector<std::int64_t> marks;
            marks.reserve(indices->size());
            for (const std::size_t index : *indices)
                marks.push_back(m_blocks[index].allocatedAt);
            return marks;
        }
        return {};
    }

private:
    using Indices = std::vector<std::size_t>;

    bool isEven(const Indices& indices) const
    {
        std::size_t shortest = m_blocks.size(), longest = 0;
        for (std::size_t use = 1; use < indices.size(); ++use) {
            shortest = std::min(shortest, indices[use] - indices[use - 1]);
            longest = std::max(longest, indices[use] - indices[use - 1]);
        }
        return indices.size() >= 3 && shortest >= 2 && longest <= 2 * shortest &&
               2 * (indices.back() - indices.front() + longest) >= m_blocks.size() - m_first;
    }

    bool isStep(const Indices& indices, bool bySize) const
    {
        const Origin& first = m_origins[m_sources[indices.front()].stack];
        bool leavesLine = first.activity != Activity::Forward;
        std::int64_t allocated = 0, freed = 0;
        for (std::size_t index = indices[0]; index < indices[1]; ++index) {
            leavesLine |=
                m_origins[m_sources[index].stack].outermostForwardLine != first.outermostForwardLine;
            allocated += m_blocks[index].bytes;
            freed += m_blocks[index].freedAt < m_blocks[indices[2]].allocatedAt ? m_blocks[index].bytes : 0;
        }
        // A loop that frees nothing loads weights. By size alone, layers are told from steps only by how
        // much they keep.
        return leavesLine && freed > 0 && (!bySize || freed >= allocated - allocated / 4);
    }

    const Origins& m_origins;
    const std::vector<Timeline::Block>& m_blocks;
    const std::vector<BlockSource>& m_sources;
    std::size_t m_first = 0; ///< Of the blocks that the history allocates.
};

} // namespace

std::vector<Timeline::Span> annotatedSpans(const Recording& recording, const Device& device)
{
    const EventClock clock(device);
    std::vector<Timeline::Span> ranges;
    std::map<NoteId, std::vector<std::int64_t>> openStarts;
    for (const Annotation& annotation : device.annotations) {
        std::vector<std::int64_t>& starts = openStarts[annotation.name];
        const std::string& name = recording.note(annotation.name);
        if (annotation.isStart) {
            starts.push_back(clock.eventAfter(annotation));
        } else if (!starts.empty() && !name.starts_with("ProfilerStep#")) {
            ranges.push_back({1, starts.back(), clock.eventAfter(annotation), name});
            starts.pop_back();
        }
    }
    std::ranges::sort(ranges, {},
                      [](const Timeline::Span& span) { return std::pair(span.start, -span.end); });
    std::vector<Timeline::Span> outermost;
    for (Timeline::Span& range : ranges) {
        if (range.start < range.end && (outermost.empty() || outermost.back().end <= range.start))
            outermost.push_back(std::move(range));
    }
    return outermost;
}

Steps findSteps(const Recording& recording, const Device& device, const Origins& origins,
                const History& history, const std::vector<Phase>& phases)
{
    for (const Activity activity : {Activity::Forward, Activity::Backward, Activity::Optimizer}) {
        std::vector<std::int64_t> starts;
        for (const Phase& phase : phases) {
            if (phase.activity == activity)
                starts.push_back(phase.start);
        }
        if (starts.size() >= 2)
            return {starts};
    }
    if (std::vector<std::int64_t> ends = annotatedStepEnds(recording, device); ends.size() >= 2)
        return {std::move(ends)};
    if (std::ranges::any_of(phases, [](const Phase& phase) { return phase.activity != Activity::Forward; }))
        return {{phases.front().start}};
    const LoopFinder loop(origins, history);
    std::vector<std::int64_t> marks = loop.find(false);
    return {marks.empty() ? loop.find(true) : std::move(marks), true};
}

} // namespace tensorbench::snapshot
