// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/growth/recipes.h"
#include "core/growth/target_shape.h"

namespace tensorbench::growth {

/// Warns where the plan misses the request, is not exact, or may not run outside transformers.
void warnOfPlan(const Job& job, const ShapeRequest& request, const BaseModel& base, const GrownModel& grown);

} // namespace tensorbench::growth
