// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/snapshot/phases.h"

namespace tensorbench::snapshot {

/// The outermost record_function ranges, as spans of level 1.
std::vector<Timeline::Span> annotatedSpans(const Recording& recording, const Device& device);

struct Steps {
    /// One event of each step, all at the same place in the loop. Empty where no loop is recognised.
    std::vector<std::int64_t> marks;
    /// Found from repeating allocations alone, which a model's layers can resemble.
    bool areRepetitions = false;
};

Steps findSteps(const Recording& recording, const Device& device, const Origins& origins,
                const History& history, const std::vector<Phase>& phases);

} // namespace tensorbench::snapshot
