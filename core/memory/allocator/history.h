// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/allocator/replay.h"

namespace tensorbench::memory {

/// All that an allocator does for a trace, with addresses.
struct AllocatorHistory {
    /// Reserve and Release are of a segment, or of an expandable segment's pages.
    enum class Action : std::uint8_t { Allocate, Free, Reserve, Release };

    struct Entry {
        Action action = Action::Allocate;
        std::int64_t address = 0;
        std::int64_t bytes = 0; ///< After the allocator's rounding.
        AllocatorCall call{};
    };

    struct Segment {
        std::int64_t address = 0, bytes = 0;
        bool isSmall = false;
    };

    std::vector<Entry> entries;
    std::vector<Segment> segmentsAtEnd; ///< By rising address.
    bool isExpandable = false;
    Usage usage; ///< As usageOn() gives it.
};

/// On a GPU, the replay whose reserved memory usageOn() reports. A CPU has no cache, so there each block is a
/// segment of its own.
AllocatorHistory historyOn(const Target& target, const Trace& trace);

/// A block's own description, or one for the memory that PyTorch takes besides.
const Description& descriptionOf(const AllocatorCall& call, const Descriptions& descriptions);

} // namespace tensorbench::memory
