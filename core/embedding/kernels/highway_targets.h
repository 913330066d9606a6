// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// Include this before Highway. It limits Highway to the members of InstructionSet.

#include "core/embedding/kernels/instruction_set.h"

#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#define HWY_COMPILE_ALL_ATTAINABLE

/// Initialises an array of a function's versions, in the order of InstructionSet. Those of another
/// architecture are null.
#define TENSORBENCH_VERSIONS_OF(function)                                                                    \
    {HWY_CHOOSE_FALLBACK(function), HWY_CHOOSE_NEON(function), HWY_CHOOSE_AVX2(function),                    \
     HWY_CHOOSE_AVX3(function)}
