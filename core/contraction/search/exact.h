// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/search/costs.h"

namespace tensorbench::contraction {

/// The work grows as 3^n, and takes about 50 ms at this size.
inline constexpr int mostInputsForExactSearch = 16;

/// The cheapest of all trees whose results are within the width, if there is one.
std::optional<Merges> optimalMerges(const Network& network, const Criteria& criteria);

} // namespace tensorbench::contraction
