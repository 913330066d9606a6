// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/experiment.h"

// How the report speaks of an experiment's configurations.
namespace tensorbench::embedding {

enum class SweepAxis { Precision, BatchSize, BagSize, Threads };

/// The first numeric axis that has several values.
std::optional<SweepAxis> plottedAxis(const Experiment& experiment);
/// Names a configuration by the values that vary in the sweep, leaving out the axis `without`.
std::string configurationLabel(const Experiment& experiment, const Configuration& configuration,
                               std::optional<SweepAxis> without = std::nullopt);
/// The average of ratios over a sweep. Empty if there are none.
std::optional<double> geometricMean(const std::vector<double>& ratios);

} // namespace tensorbench::embedding
