// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/analysis.h"
#include "core/contraction/search/search.h"

#include <tensorbench/plugin.h>

namespace tensorbench::contraction {

bool wantsSearch(const Job& job);
SearchSettings searchSettings(const Job& job, double maxWidth);

/// Plots the best cost until the search ends or the job is stopped. `keep` is called from time to time when
/// the best tree has changed, so that a job that is killed loses little.
void followSearch(const Job& job, Search& search, const std::function<void()>& keep);

void reportGain(const Job& job, const Search& search, const Analysis& before, const Analysis& after);

} // namespace tensorbench::contraction
