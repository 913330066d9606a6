// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/timeline.h"

#include <tensorbench/plugin.h>

namespace tensorbench::memory {

struct TimelineView {
    std::string id = "memory"; ///< The chart's.
    std::string title{};
    std::string framesTitle{};   ///< "Module" or "Python stack".
    Json guides = Json::array(); ///< Of {label, y} or {label, x}.
};

/// Sends the tables `blocks`, `frames`, `spans` and `reserved`, and then the `memory` chart that draws them.
/// `blocks` has a column for a name, shape, dtype, role or operator only if some block has one.
void sendTimeline(const Job& job, const Timeline& timeline, const TimelineView& view);

} // namespace tensorbench::memory
