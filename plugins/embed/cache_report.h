// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/experiment.h"

#include <tensorbench/plugin.h>

namespace tensorbench::embedding {

/// With a trace: each table's hit rate against the size of a cache of its rows, and the memory that most hits
/// need, in the first precision.
void reportCaching(const Job& job, const Experiment& experiment);

} // namespace tensorbench::embedding
