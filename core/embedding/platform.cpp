// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/platform.h"

#include "core/embedding/kernels/native_lookup.h"

#include <limits>

namespace tensorbench::embedding {
namespace {

/// AMD's processors multiply subnormal numbers at full speed, unless a library has switched them off.
bool hasFastSubnormals()
{
#ifdef __x86_64__
    const volatile float smallest = std::numeric_limits<float>::denorm_min();
    return __builtin_cpu_is("amd") && smallest * 0x1p80F > 0;
#else
    return false;
#endif
}

/// The settings that a trial chooses among, the default first. Bypassing the caches is usually faster unless
/// a few rows are very popular, and some processors hide the latency of their caches without prefetching.
std::vector<KernelTuning> tuningsToTry(const Problem& problem, InstructionSet set, int threads)
{
    const auto cache = static_cast<std::int64_t>(lastLevelCacheBytes());
    std::vector<KernelTuning> tunings{{}, {.unprefetchedBytes = cache}};
    if (problem.layout().bytes > cache)
        tunings = {{.cachedBytes = cache}, {.cachedBytes = cache / 4}, {}};
    tunings.insert(suitsSecondLevel(problem.layout(), set) ? tunings.begin() : tunings.end(),
                   {.usesSecondLevel = true});
    if (threads > 1) {
        for (KernelTuning tuning : std::vector(tunings)) {
            tuning.split = WorkSplit::ByBags;
            tunings.push_back(tuning);
        }
    }
    return tunings;
}

/// Where subnormal decoding applies, it becomes the default, and one setting without it stays in the trial.
std::vector<KernelTuning> withDecodings(std::vector<KernelTuning> tunings, const Problem& problem)
{
    const WeightType type = problem.layout().format.type;
    if ((type == WeightType::Int8 || type == WeightType::Int4) && !problem.weighted && hasFastSubnormals()) {
        const KernelTuning converting = tunings.front();
        for (KernelTuning& tuning : tunings)
            tuning.decoding = CodeDecoding::Subnormal;
        tunings.push_back(converting);
    }
    return tunings;
}

} // namespace

Platform cpuPlatform(InstructionSet set)
{
    const auto lineup = [set](const Problem& problem, ThreadTeam& team, double) {
        Entrant ours{Role::Ours, nameOf(instructionSetFor(problem, set)), {}};
        Entrant limit{Role::Limit, "gather", {}};
        const std::vector<KernelTuning> tunings = tuningsToTry(problem, set, team.size());
        for (const KernelTuning& tuning : withDecodings(tunings, problem))
            ours.variants.emplace_back(
                [&problem, &team, set, tuning] { return nativeLookup(problem, team, set, tuning); });
        for (const KernelTuning& tuning : tunings)
            limit.variants.emplace_back(
                [&problem, &team, tuning] { return gatherLookup(problem, team, tuning); });
        return Lineup{.entrants = {ours, limit}};
    };
    return {.lineup = lineup};
}

} // namespace tensorbench::embedding
