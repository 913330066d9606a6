// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "plugins/doctor/check.h"

namespace tensorbench::doctor {

using FindingSink = std::function<void(const Check&, const Finding&)>;

/// Runs up to `lanes` checks at a time, and stops each at the job's `time_limit`. `found` is called on this
/// thread, in the order of the list. Throws Cancelled, after passing on the checks that had ended.
void runChecks(const Job& job, const std::vector<Check>& checks, int lanes, const FindingSink& found);

} // namespace tensorbench::doctor
