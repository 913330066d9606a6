// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/snapshot/explanation.h"

#include <tensorbench/plugin.h>

namespace tensorbench::snapshot {

/// The device that was chosen, and what was found on it.
struct Study {
    const Device& device;
    const Origins& origins;
    const Explanation& explanation;
    Timeline::Level peak;
    std::vector<Holder> holders; ///< At the peak.
    std::vector<Holder> growing;
    std::int64_t cardBytes = 0; ///< Zero if it was not given.

    double growthPerStep() const;
};

std::string answerFor(const Study& study);
std::vector<std::string> warningsFor(const Study& study);

/// Sends the summary, and the small tables with their charts.
void showFindings(const Job& job, const Study& study);

} // namespace tensorbench::snapshot
