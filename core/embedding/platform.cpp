// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/platform.h"

#include "core/embedding/kernels/native_lookup.h"

#include <limits>

namespace tensorbench::embedding {
namespace {

/// The kernel with and without cache bypass. Bypassing is usually faster unless a few rows are very popular,
/// but this depends on the processor, so both are tried.
std::vector<LookupMaker> cachingVariants(const Problem& problem, ThreadTeam& team, KernelKind kind)
{
    const auto cache = static_cast<std::int64_t>(lastLevelCacheBytes());
    std::vector<LookupMaker> variants;
    for (const std::int64_t cachedBytes : {cache, cache / 4, std::numeric_limits<std::int64_t>::max()}) {
        variants.emplace_back(
            [&problem, &team, kind, cachedBytes] { return nativeLookup(problem, team, kind, cachedBytes); });
        if (problem.layout().bytes <= cache || kind == KernelKind::Portable)
            break;
    }
    return variants;
}

} // namespace

Platform cpuPlatform(bool portable)
{
    const auto lineup = [portable](const Problem& problem, ThreadTeam& team, double) {
        const std::string kernel = portable ? "portable" : fastestKernelName(problem.layout().format);
        const KernelKind kind = kernel == "portable" ? KernelKind::Portable : KernelKind::Fastest;
        return Lineup{
            .entrants = {{Role::Ours, kernel, cachingVariants(problem, team, kind)},
                         {Role::Limit, "gather", cachingVariants(problem, team, KernelKind::Gather)}}};
    };
    return {.lineup = lineup};
}

} // namespace tensorbench::embedding
