// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/analysis.h"
#include "core/contraction/search/search.h"

#include <tensorbench/plugin.h>

namespace tensorbench::contraction {

SearchSettings searchSettings(const Job& job, double maxWidth);

/// Plots the best cost until the search ends or the job is stopped.
void followSearch(const Job& job, Search& search);

void reportGain(const Job& job, const Search& search, const Analysis& before, const Analysis& after);

} // namespace tensorbench::contraction
