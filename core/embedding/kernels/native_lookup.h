// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/kernels/kernel.h"
#include "core/embedding/lookup.h"

#include <limits>

namespace tensorbench::embedding {

/// Settings whose best values depend on the processor and the requests. None changes what is computed.
struct KernelTuning {
    /// The smallest tables, up to this size in all, are left to settle in the caches. The rows of the others
    /// bypass them.
    std::int64_t cachedBytes = std::numeric_limits<std::int64_t>::max();
    /// Smaller tables are read without prefetching.
    std::int64_t unprefetchedBytes = 32 << 10;
    /// Prefetches all but the small tables into the second-level cache.
    bool usesSecondLevel = false;
    WorkSplit split = WorkSplit::ByTables;
    CodeDecoding decoding = CodeDecoding::Convert;
};

/// The best guess at `usesSecondLevel` without a trial. Its gain was measured only on a processor with
/// AVX-512.
bool suitsSecondLevel(const Layout& layout, InstructionSet set);

/// Our kernels. The processor must have the instruction set.
std::unique_ptr<Lookup> nativeLookup(const Problem& problem, ThreadTeam& team, InstructionSet set,
                                     KernelTuning tuning = {});
/// Only reads the same cache lines: the limit that memory sets.
std::unique_ptr<Lookup> gatherLookup(const Problem& problem, ThreadTeam& team, KernelTuning tuning = {});

/// `wanted`, or Portable if there is no vector kernel for the problem.
InstructionSet instructionSetFor(const Problem& problem, InstructionSet wanted);

} // namespace tensorbench::embedding
