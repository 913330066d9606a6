// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/lookup.h"

namespace tensorbench::embedding {

/// False where LibTorch was built without it.
bool hasFbgemm();

/// FBGEMM's kernels, from LibTorch, with the settings that its table-batched operator gives them. They are
/// generated beforehand, and the operator's allocation and zeroing of the output are left out. It has none
/// for pooled int8 output.
std::unique_ptr<Lookup> fbgemmLookup(const Problem& problem, ThreadTeam& team, WorkSplit split);

} // namespace tensorbench::embedding
