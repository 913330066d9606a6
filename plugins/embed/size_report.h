// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/experiment.h"

#include <tensorbench/plugin.h>

namespace tensorbench::embedding {

/// What is known without running: the sizes of the tables and the error of each precision.
void reportSizes(const Job& job, const Experiment& experiment);
/// The table `tables`. `seconds` has each table's time, or is empty.
void reportTables(const Job& job, const Experiment& experiment, const Configuration& configuration,
                  const std::vector<double>& seconds);

} // namespace tensorbench::embedding
