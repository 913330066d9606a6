// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace tensorbench::memory {

/// Every block of one device's memory over time, from a prediction or from a recorded snapshot.
/// Time is the index of an event. A block is alive at t when allocatedAt <= t < freedAt.
class Timeline {
public:
    /// Blocks repeat few texts, so each text is stored once. `None` is the empty text.
    enum class TextId : std::uint32_t { None };
    /// An index into frames().
    enum class FrameId : std::uint32_t { None = std::numeric_limits<std::uint32_t>::max() };
    static constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

    struct Block {
        std::int64_t allocatedAt = 0;
        std::int64_t freedAt = never;
        std::int64_t bytes = 0; ///< As requested, before the allocator rounds it.
        FrameId frame = FrameId::None;
        TextId name{}, shape{}, dtype{}, role{}, operatorName{};
        std::int64_t address = 0; ///< 0 where it is unknown.

        bool isAliveAt(std::int64_t event) const { return allocatedAt <= event && event < freedAt; }
    };

    /// A module or a stack frame. Parents come before their children.
    struct Frame {
        FrameId parent = FrameId::None;
        TextId label{};
    };

    struct Span {
        int level = 0; ///< 0 for phases and steps, 1 for layers.
        std::int64_t start = 0, end = 0;
        std::string label{};
    };

    /// The bytes in use or reserved at an event.
    struct Level {
        std::int64_t event = 0;
        std::int64_t bytes = 0;
    };

    /// The allocator takes a range of addresses from the driver, or gives it back.
    struct SegmentEvent {
        std::int64_t event = 0;
        std::int64_t address = 0;
        std::int64_t bytes = 0;
        bool isRelease = false;
    };

    Timeline() = default;
    // The index of texts points into m_texts, which a move keeps in place and a copy would not.
    Timeline(Timeline&&) noexcept = default;
    Timeline& operator=(Timeline&&) noexcept = default;

    TextId intern(std::string_view text);
    const std::string& text(TextId id) const { return m_texts[static_cast<std::size_t>(id)]; }

    /// The child of `parent` with this label, which is added if it is new. A root's parent is None.
    FrameId addFrame(FrameId parent, TextId label);
    FrameId addFrame(FrameId parent, std::string_view label) { return addFrame(parent, intern(label)); }
    const std::vector<Frame>& frames() const { return m_frames; }
    const Frame& frame(FrameId id) const { return m_frames[static_cast<std::size_t>(id)]; }

    /// The first event at which the live blocks' bytes are highest.
    Level peak() const;
    /// The blocks that are alive at the event, largest first.
    std::vector<const Block*> aliveAt(std::int64_t event) const;

    std::vector<Block> blocks; ///< Sorted by allocatedAt.
    std::vector<Span> spans;
    std::vector<Level> reserved; ///< A step function, sorted by event. Empty where it is unknown.
    std::vector<SegmentEvent> segmentEvents;

private:
    std::deque<std::string> m_texts{std::string()};
    std::unordered_map<std::string_view, TextId> m_textIds;
    std::vector<Frame> m_frames;
    std::unordered_map<std::uint64_t, FrameId> m_frameIds; ///< By parent and label.
};

} // namespace tensorbench::memory
