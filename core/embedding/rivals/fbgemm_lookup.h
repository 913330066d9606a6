// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/lookup.h"

namespace tensorbench::embedding {

enum class WorkSplit {
    ByBags,   ///< As our kernels do it.
    ByTables, ///< As FBGEMM's operator does it: each thread takes the next whole table.
};

/// False where LibTorch was built without it.
bool hasFbgemm();

/// FBGEMM's kernels, from LibTorch, with the settings that its table-batched operator gives them. They are
/// generated beforehand, and the operator's allocation and zeroing of the output are left out.
std::unique_ptr<Lookup> fbgemmLookup(const Problem& problem, ThreadTeam& team, WorkSplit split);

} // namespace tensorbench::embedding
