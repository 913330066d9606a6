// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/lookup.h"

namespace tensorbench::embedding {

enum class KernelKind {
    Fastest,
    Portable,
    Gather, ///< Only reads the same cache lines: the limit that memory sets.
};

/// Our kernels. The smallest tables, up to `cachedBytes` in all, are left to settle in the caches. The rows
/// of the others bypass them.
std::unique_ptr<Lookup> nativeLookup(const Problem& problem, ThreadTeam& team, KernelKind kind,
                                     std::int64_t cachedBytes);

/// "avx2" or "portable".
std::string fastestKernelName(RowFormat format);

} // namespace tensorbench::embedding
