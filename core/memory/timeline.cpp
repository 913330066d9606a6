// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/timeline.h"

#include <algorithm>
#include <functional>
#include <queue>

namespace tensorbench::memory {

Timeline::TextId Timeline::intern(std::string_view text)
{
    if (text.empty())
        return TextId::None;
    if (const auto known = m_textIds.find(text); known != m_textIds.end())
        return known->second;
    const auto id = static_cast<TextId>(m_texts.size());
    m_textIds.emplace(m_texts.emplace_back(text), id);
    return id;
}

Timeline::FrameId Timeline::addFrame(FrameId parent, TextId label)
{
    const std::uint64_t key = static_cast<std::uint64_t>(parent) << 32 | static_cast<std::uint64_t>(label);
    const auto [entry, isNew] = m_frameIds.try_emplace(key, static_cast<FrameId>(m_frames.size()));
    if (isNew)
        m_frames.push_back({parent, label});
    return entry->second;
}

Timeline::Level Timeline::peak() const
{
    using Release = std::pair<std::int64_t, std::int64_t>; // The event and the bytes.
    std::priority_queue<Release, std::vector<Release>, std::greater<>> releases;
    Level highest;
    std::int64_t bytes = 0;
    for (const Block& block : blocks) {
        bytes += block.bytes;
        releases.emplace(block.freedAt, block.bytes);
        for (; !releases.empty() && releases.top().first <= block.allocatedAt; releases.pop())
            bytes -= releases.top().second;
        if (bytes > highest.bytes)
            highest = {block.allocatedAt, bytes};
    }
    return highest;
}

std::vector<const Timeline::Block*> Timeline::aliveAt(std::int64_t event) const
{
    std::vector<const Block*> alive;
    for (const Block& block : blocks) {
        if (block.isAliveAt(event))
            alive.push_back(&block);
    }
    std::ranges::stable_sort(alive, std::greater<>(), &Block::bytes);
    return alive;
}

} // namespace tensorbench::memory
