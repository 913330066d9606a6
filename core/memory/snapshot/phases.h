// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/snapshot/history.h"
#include "core/memory/snapshot/origins.h"

namespace tensorbench::snapshot {

inline constexpr std::string_view unknownRole = "unknown";

/// A forward pass with its loss, a backward pass or an optimizer's step.
struct Phase {
    Activity activity = Activity::Forward;
    std::int64_t start = 0, end = 0;
    std::vector<std::int64_t> failures{}; ///< Its out-of-memory events.
};

std::vector<Phase> findPhases(const Device& device, const Origins& origins, const History& history);

/// Gives each block the role that follows from its stack and its lifetime, or "unknown". If no block's role
/// is known, none gets one.
void assignRoles(History& history, const Recording& recording, const Origins& origins,
                 const std::vector<Phase>& phases);

} // namespace tensorbench::snapshot
