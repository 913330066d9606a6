// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/trace/trace.h"

#include <map>

namespace tensorbench::memory {

using TracesByBatch = std::map<std::int64_t, Trace>;

/// The trace at another batch size, from the nearest known ones, of which there must be at least one.
///
/// Where those have one structure, each block's size follows the polynomial through up to three of them,
/// which is exact for nearly every model. Otherwise all that depends on the batch is stretched alike.
Trace scaleTrace(const TracesByBatch& known, std::int64_t batch);

} // namespace tensorbench::memory
