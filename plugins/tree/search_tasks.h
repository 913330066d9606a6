// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "plugins/tree/optimization.h"

namespace tensorbench::contraction {

/// Runs a search with another seed in each task, and keeps the best tree. Where times depend on a measured
/// processor, `aim` gets that of the first task.
SearchOutcome searchInTasks(const Job& job, Tree start, Aim& aim, SearchMonitor& monitor);

/// One task's side.
void searchAsTask(const Job& job);

} // namespace tensorbench::contraction
