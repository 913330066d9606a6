// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/kernels/instruction_set.h"

#include "core/embedding/kernels/highway_targets.h"

#include <hwy/targets.h>

namespace tensorbench::embedding {

std::vector<InstructionSet> usableInstructionSets()
{
    const std::int64_t targets = hwy::SupportedTargets() & HWY_TARGETS;
    std::vector sets{InstructionSet::Portable};
    if ((targets & HWY_NEON) != 0)
        sets.push_back(InstructionSet::Neon);
    if ((targets & HWY_AVX2) != 0)
        sets.push_back(InstructionSet::Avx2);
    if ((targets & HWY_AVX3) != 0)
        sets.push_back(InstructionSet::Avx512);
    return sets;
}

} // namespace tensorbench::embedding
