// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/snapshot/explanation.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace tensorbench::snapshot {
namespace {

constexpr std::string_view noStackLabel = "blocks without a stack";

/// Gathers holders by their name and file.
class HolderList {
public:
    Holder& add(std::string_view name, const std::string& file, std::string_view role, std::int64_t bytes)
    {
        Tally& tally = m_tallies[{name, file}];
        tally.holder.bytes += bytes;
        if (!role.empty() && role != unknownRole)
            tally.bytesByRole[role] += bytes;
        return tally.holder;
    }

    template <typename Measure>
    std::vector<Holder> sortedBy(Measure Holder::* measure) &&
    {
        std::vector<Holder> holders;
        for (auto& [key, tally] : m_tallies) {
            Holder& holder = holders.emplace_back(std::move(tally.holder));
            std::tie(holder.name, holder.file) = key;
            for (const auto& [role, bytes] : tally.bytesByRole) {
                if (bytes >= holder.bytes / 20)
                    holder.roles.emplace_back(role);
            }
            std::ranges::stable_sort(
                holder.roles, std::greater<>(),
                [&sizes = tally.bytesByRole](const std::string& role) { return sizes.at(role); });
        }
        std::ranges::stable_sort(holders, std::greater<>(), measure);
        return holders;
    }

private:
    struct Tally {
        Holder holder;
        std::map<std::string_view, std::int64_t> bytesByRole;
    };
    std::map<std::pair<std::string_view, std::string_view>, Tally> m_tallies;
};

} // namespace

Explanation::Explanation(const Recording& recording, const Device& device, const Origins& origins,
                         std::int64_t cardBytes)
    : m_recording(recording),
      m_device(device),
      m_origins(origins),
      m_history(reconstructHistory(device)),
      m_phases(findPhases(device, origins, m_history)),
      m_steps(findSteps(recording, device, origins, m_history, m_phases)),
      m_failures(explainFailures(device, m_history, cardBytes))
{
    assignRoles(m_history, recording, origins, m_phases);
    for (const Timeline::Block* block : m_history.timeline.aliveAt(0)) {
        const StackId stack = sourceOf(*block).freeStack;
        const std::string& place = origins[stack].holder;
        m_olderHolders[stack] =
            place.empty() ? "blocks older than the history" : "older blocks, freed in " + place;
    }
}

bool Explanation::endsInFailure() const
{
    const std::vector<Timeline::Block>& blocks = m_history.timeline.blocks;
    return !m_failures.empty() && (blocks.empty() || blocks.back().allocatedAt < m_failures.back().event);
}

bool Explanation::hasStacks() const
{
    return std::ranges::any_of(m_history.sources,
                               [](const BlockSource& source) { return source.stack != StackId::None; });
}

const BlockSource& Explanation::sourceOf(const Timeline::Block& block) const
{
    return m_history.sources[&block - m_history.timeline.blocks.data()];
}

std::string_view Explanation::holderOf(const Timeline::Block& block) const
{
    if (const std::string& holder = m_origins[sourceOf(block).stack].holder; !holder.empty())
        return holder;
    if (block.allocatedAt == 0 && !m_device.events.empty())
        return m_olderHolders.at(sourceOf(block).freeStack);
    const auto next = std::ranges::upper_bound(m_phases, block.allocatedAt, {}, &Phase::start);
    const bool isBackward = next != m_phases.begin() && std::prev(next)->activity == Activity::Backward;
    return isBackward ? backwardLabel : noStackLabel;
}

std::string_view Explanation::nameOf(const Timeline::Block& block) const
{
    const std::string& note = m_recording.note(sourceOf(block).note);
    return note.empty() ? holderOf(block) : note;
}

std::vector<Holder> Explanation::holdersAt(std::int64_t event) const
{
    HolderList holders;
    for (const Timeline::Block* block : m_history.timeline.aliveAt(event)) {
        ++holders
              .add(holderOf(*block), m_origins[sourceOf(*block).stack].file,
                   m_history.timeline.text(block->role), block->bytes)
              .blocks;
    }
    return std::move(holders).sortedBy(&Holder::bytes);
}

std::vector<Holder> Explanation::growingHolders() const
{
    HolderList holders;
    const std::int64_t lastFailure = failures().empty() ? 0 : failures().back().event;
    for (const Growth& growth : findGrowth(m_history, m_origins, m_steps, lastFailure)) {
        const Origin& origin = m_origins[growth.stack];
        holders.add(origin.holder.empty() ? noStackLabel : origin.holder, origin.file, "", growth.heldBytes)
            .bytesPerStep += growth.bytesPerStep;
    }
    return std::move(holders).sortedBy(&Holder::bytesPerStep);
}

std::vector<NamedTensor> Explanation::largestAt(std::int64_t event, std::size_t count) const
{
    std::vector<NamedTensor> tensors;
    for (const Timeline::Block* block : m_history.timeline.aliveAt(event)) {
        if (tensors.size() < count)
            tensors.push_back({std::string(nameOf(*block)), block});
    }
    return tensors;
}

std::int64_t Explanation::bytesAwaitingFreeAt(std::int64_t event) const
{
    std::int64_t bytes = 0;
    for (const Timeline::Block* block : m_history.timeline.aliveAt(event))
        bytes += sourceOf(*block).freeRequestedAt <= event ? block->bytes : 0;
    return bytes;
}

std::vector<Timeline::Span> Explanation::spans() const
{
    std::vector<Timeline::Span> spans;
    const std::vector<std::int64_t>& marks = m_steps.marks;
    if (m_phases.size() < 2 && marks.size() >= 2) {
        for (std::size_t step = 1; step <= marks.size(); ++step) {
            const std::int64_t end = step < marks.size() ? marks[step] : std::ssize(m_device.events) + 1;
            if (marks[step - 1] < end)
                spans.push_back({0, marks[step - 1], end, fmt::format("step {}", step)});
        }
    } else {
        for (const Phase& phase : m_phases)
            spans.push_back({0, phase.start, phase.end,
                             phase.activity == Activity::Forward    ? "forward"
                             : phase.activity == Activity::Backward ? "backward"
                                                                    : "optimizer"});
    }
    std::ranges::move(annotatedSpans(m_recording, m_device), std::back_inserter(spans));
    return spans;
}

std::vector<const Timeline::Block*> Explanation::notableBlocks(std::size_t mostBlocks) const
{
    std::vector<const Timeline::Block*> blocks;
    blocks.reserve(m_history.timeline.blocks.size());
    for (const Timeline::Block& block : m_history.timeline.blocks)
        blocks.push_back(&block);
    if (blocks.size() <= mostBlocks)
        return blocks;
    const std::int64_t peak = m_history.timeline.peak().event, end = std::ssize(m_device.events) + 1;
    const std::int64_t failure = m_failures.empty() ? peak : m_failures.back().event;
    const auto worth = [&](const Timeline::Block* block) {
        const auto lifetime = static_cast<double>(std::min(block->freedAt, end) - block->allocatedAt);
        return std::pair(block->isAliveAt(peak) || block->isAliveAt(failure),
                         static_cast<double>(block->bytes) * lifetime);
    };
    std::ranges::nth_element(blocks, blocks.begin() + static_cast<std::ptrdiff_t>(mostBlocks),
                             std::greater<>(), worth);
    blocks.resize(mostBlocks);
    std::ranges::sort(blocks);
    return blocks;
}

Timeline Explanation::describedTimeline(std::size_t mostBlocks) const
{
    Timeline timeline;
    timeline.spans = spans();
    timeline.reserved = m_history.timeline.reserved;
    const bool hasNotes = std::ranges::any_of(
        m_history.sources, [](const BlockSource& source) { return source.note != NoteId::None; });
    std::vector<Timeline::FrameId> frames(m_origins.size(), Timeline::FrameId::None);
    for (const Timeline::Block* original : notableBlocks(mostBlocks)) {
        const StackId stack = sourceOf(*original).stack;
        Timeline::FrameId& frame = frames[static_cast<std::size_t>(stack)];
        if (frame == Timeline::FrameId::None) {
            for (const std::string_view label : m_origins[stack].path)
                frame = timeline.addFrame(frame, label);
        }
        Timeline::Block& block = timeline.blocks.emplace_back(*original);
        block.frame =
            frame == Timeline::FrameId::None ? timeline.addFrame(frame, holderOf(*original)) : frame;
        block.role = timeline.intern(m_history.timeline.text(original->role));
        block.operatorName = timeline.intern(m_origins[stack].operatorName);
        if (hasNotes)
            block.name = timeline.intern(nameOf(*original));
    }
    return timeline;
}

} // namespace tensorbench::snapshot
