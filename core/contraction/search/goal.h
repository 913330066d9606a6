// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/rates.h"
#include "core/contraction/search/costs.h"

namespace tensorbench::contraction {

enum class Objective { Flops, Write, Time };

/// What a search minimises, and within which limits.
struct Goal {
    Objective objective = Objective::Flops;
    Rates rates{};               ///< Needed for Objective::Time.
    double maxWidth = unlimited; ///< log2 of the elements of the largest result.
    double maxPeak = unlimited;  ///< The most elements that may be alive at once: see MemoryProfile.

    bool hasLimit() const { return maxWidth != unlimited || maxPeak != unlimited; }
};

} // namespace tensorbench::contraction
