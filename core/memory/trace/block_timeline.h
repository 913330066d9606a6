// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/allocator/history.h"
#include "core/memory/timeline.h"

namespace tensorbench::memory {

/// Every block of the last step, with modules as frames, and phases and layers as spans. If memory peaks
/// earlier, as it may in loading, the whole trace.
///
/// A GPU's `history`, which may be null, adds the reserved memory and two kinds of block with the role
/// "overhead": cuBLAS's workspaces, and one for all that the allocator's rounding adds to the peak.
Timeline blockTimelineOf(const Trace& trace, const Descriptions& descriptions,
                         const AllocatorHistory* history);

} // namespace tensorbench::memory
