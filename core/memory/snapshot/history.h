// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/snapshot/recording.h"
#include "core/memory/timeline.h"

namespace tensorbench::snapshot {

using memory::Timeline;

/// What a snapshot knows of a block beyond its size and lifetime.
struct BlockSource {
    StackId stack{};
    ArenaId arena{};
    NoteId note{};
    NoteId category{};
    StackId freeStack{};
    std::int64_t freeRequestedAt = Timeline::never;
};

/// The lifetime of each of a device's blocks. Time counts the events that have happened, so the blocks that
/// are older than the history are allocated at 0.
struct History {
    Timeline timeline;                ///< Its blocks and reserved memory, without any texts yet.
    std::vector<BlockSource> sources; ///< One for each block.
    /// Blocks whose events contradict each other or the final segments, as when actions were skipped.
    std::int64_t mismatches = 0;
    /// With context="alloc", PyTorch gives each free the stack of its allocation instead.
    bool freesHaveOwnStacks = false;

    /// Zero where it is unknown.
    std::int64_t reservedAt(std::int64_t event) const;
    std::int64_t mostReservedUntil(std::int64_t event = Timeline::never) const;
};

History reconstructHistory(const Device& device);

} // namespace tensorbench::snapshot
