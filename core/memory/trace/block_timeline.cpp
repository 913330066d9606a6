// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/trace/block_timeline.h"

#include "core/base/text.h"

#include <algorithm>
#include <map>

namespace tensorbench::memory {
namespace {

/// A step function over the events of the whole trace.
std::vector<Timeline::Level> reservedLevels(const AllocatorHistory& history)
{
    using Action = AllocatorHistory::Action;
    std::vector<Timeline::Level> levels{{0, 0}};
    for (const AllocatorHistory::Entry& entry : history.entries) {
        if (entry.action != Action::Reserve && entry.action != Action::Release)
            continue;
        if (const auto event = static_cast<std::int64_t>(entry.call.event); event != levels.back().event)
            levels.push_back({event, levels.back().bytes});
        levels.back().bytes += entry.action == Action::Reserve ? entry.bytes : -entry.bytes;
    }
    return levels;
}

std::vector<Timeline::Level> levelsFrom(const std::vector<Timeline::Level>& levels, std::int64_t start)
{
    std::vector<Timeline::Level> later;
    for (const auto& [event, bytes] : levels) {
        if (event <= start)
            later = {{0, bytes}};
        else
            later.push_back({event - start, bytes});
    }
    return later;
}

std::int64_t firstShownEvent(const Trace& trace, const std::vector<Timeline::Level>& reserved)
{
    const std::size_t step = trace.spans[lastStepSpan(trace)].firstEvent;
    const auto start = static_cast<std::int64_t>(step);
    const auto highest = [](const std::vector<Timeline::Level>& levels) {
        return levels.empty() ? 0 : std::ranges::max(levels, {}, &Timeline::Level::bytes).bytes;
    };
    const bool hasPeaks =
        peakOf(trace).event >= step && highest(levelsFrom(reserved, start)) == highest(reserved);
    return hasPeaks ? start : 0;
}

class BlockTimelineMaker {
public:
    BlockTimelineMaker(const Trace& trace, const Descriptions& descriptions, std::int64_t start)
        : m_trace(trace), m_descriptions(descriptions), m_start(start)
    {
    }

    Timeline make(const AllocatorHistory* history) &&
    {
        addFrames();
        addBlocks();
        addSpans();
        if (history)
            addOverhead(*history);
        return std::move(m_timeline);
    }

private:
    std::int64_t timeOf(std::size_t event) const
    {
        return std::max<std::int64_t>(static_cast<std::int64_t>(event) - m_start, 0);
    }

    Timeline::FrameId frameOf(const std::string& module)
    {
        const auto [known, isNew] = m_frames.try_emplace(module, Timeline::FrameId::None);
        if (isNew) {
            for (const std::string& part : split(module, "."))
                known->second = m_timeline.addFrame(known->second, part);
        }
        return known->second;
    }

    /// Before the blocks, so that layers are numbered in their natural order.
    void addFrames()
    {
        std::set<std::string> distinct;
        for (const Description& description : m_descriptions)
            distinct.insert(description.module);
        std::vector<std::string> modules(distinct.begin(), distinct.end());
        std::ranges::sort(modules, comesNaturallyBefore);
        for (const std::string& module : modules)
            frameOf(module);
    }

    Timeline::Block blockOf(const Description& description, std::string_view role, std::int64_t bytes,
                            std::size_t event)
    {
        return {.allocatedAt = timeOf(event),
                .bytes = bytes,
                .frame = frameOf(description.module),
                .name = m_timeline.intern(description.title()),
                .shape = m_timeline.intern(description.shapeText()),
                .dtype = m_timeline.intern(description.dtype),
                .role = m_timeline.intern(role),
                .operatorName = m_timeline.intern(description.operatorName)};
    }

    void addBlocks()
    {
        const std::vector<Block> blocks = classifyBlocks(m_trace);
        std::vector<std::int64_t> freedAt(blocks.size(), Timeline::never);
        for (std::size_t event = 0; event < m_trace.events.size(); ++event) {
            if (m_trace.events[event] < 0)
                freedAt[static_cast<std::size_t>(~m_trace.events[event])] = timeOf(event);
        }
        walk(
            m_trace, [](std::size_t) {},
            [&](std::size_t, std::size_t event, std::size_t block) {
                if (m_trace.events[event] < 0 || freedAt[block] == 0)
                    return;
                m_timeline.blocks.push_back(
                    blockOf(m_descriptions[block], roleName(blocks[block].role), blocks[block].bytes, event));
                m_timeline.blocks.back().freedAt = freedAt[block];
            });
    }

    /// The backward pass marks no layers, so a layer's span follows from the blocks that it makes. A named
    /// block, such as a tied weight's gradient, may belong to another layer than the one that is running.
    void addSpans()
    {
        std::vector<Timeline::Span> phases, layers;
        const auto extend = [](std::vector<Timeline::Span>& spans, Timeline::Span next) {
            if (!spans.empty() && spans.back().label == next.label && spans.back().end == next.start)
                spans.back().end = next.end;
            else
                spans.push_back(std::move(next));
        };
        std::string layer;
        walk(
            m_trace, [](std::size_t) {},
            [&](std::size_t span, std::size_t event, std::size_t block) {
                if (static_cast<std::int64_t>(event) < m_start)
                    return;
                const Phase own = m_trace.spans[span].phase;
                const Phase phase = own == Phase::Recompute ? Phase::Backward : own;
                const std::int64_t time = timeOf(event);
                extend(phases, {0, time, time + 1, phaseName(phase)});
                if (phases.back().start == time)
                    layer.clear();
                if (phase != Phase::Forward && phase != Phase::Backward)
                    return;
                const Description& description = m_descriptions[block];
                const std::string previous = layer;
                if (m_trace.events[event] > 0 && description.name.empty() &&
                    description.module != phaseName(own)) {
                    const std::string_view numbered = layerOf(description.module);
                    layer = numbered.empty() ? std::string_view(description.module) : numbered;
                }
                if (!layer.empty() && layer == previous)
                    layers.back().end = time + 1;
                else if (!layer.empty())
                    layers.push_back({1, time, time + 1, layer});
            });
        m_timeline.spans = std::move(phases);
        m_timeline.spans.insert(m_timeline.spans.end(), layers.begin(), layers.end());
    }

    void addOverhead(const AllocatorHistory& history)
    {
        const auto insert = [&](const Description& description, std::int64_t bytes, std::size_t event) {
            const Timeline::Block block = blockOf(description, "overhead", bytes, event);
            std::vector<Timeline::Block>& blocks = m_timeline.blocks;
            blocks.insert(
                std::ranges::upper_bound(blocks, block.allocatedAt, {}, &Timeline::Block::allocatedAt),
                block);
        };
        for (const AllocatorHistory::Entry& entry : history.entries) {
            if (entry.action == AllocatorHistory::Action::Allocate &&
                entry.call.purpose == AllocatorCall::Purpose::CublasWorkspace)
                insert(descriptionOf(entry.call, m_descriptions), entry.bytes, entry.call.event);
        }
        if (const std::int64_t rounding = history.usage.allocated - m_timeline.peak().bytes; rounding > 0)
            insert({"rounding by the allocator", "overhead"}, rounding, 0);
    }

    const Trace& m_trace;
    const Descriptions& m_descriptions;
    std::int64_t m_start;
    Timeline m_timeline;
    std::map<std::string, Timeline::FrameId> m_frames; ///< By module.
};

} // namespace

Timeline blockTimelineOf(const Trace& trace, const Descriptions& descriptions,
                         const AllocatorHistory* history)
{
    const std::vector<Timeline::Level> reserved =
        history ? reservedLevels(*history) : std::vector<Timeline::Level>();
    const std::int64_t start = firstShownEvent(trace, reserved);
    Timeline timeline = BlockTimelineMaker(trace, descriptions, start).make(history);
    timeline.reserved = levelsFrom(reserved, start);
    return timeline;
}

} // namespace tensorbench::memory
