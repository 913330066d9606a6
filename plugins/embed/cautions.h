// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/experiment.h"
#include "core/embedding/kernels/reference.h"

#include <tensorbench/plugin.h>

// Reasons to distrust a result, for lookups and for training alike.
namespace tensorbench::embedding {

inline constexpr auto unevenBatchesWarning =
    "The batches differ much in size, so the mean time stands in for the median in all figures.";

/// For a run on the CPU: too many threads, or a trace that fits in the cache.
void warnOfMisleadingTimes(const Job& job, const Experiment& experiment);

/// One competitor's times in one configuration.
struct MeanAndMedian {
    std::string label; ///< The configuration's.
    double mean = 0;
    double median = 0;
    std::string rival{}; ///< Empty for our own times.

    /// The larger time over the smaller.
    double skew() const { return std::max(mean / median, median / mean); }
};

/// A warning if the mean and the median are far apart in any of these configurations.
std::optional<std::string> skewWarning(const Experiment& experiment, const std::vector<MeanAndMedian>& times);

/// The sentence for a failed check of `subject`.
std::string unexplainedDifference(const std::string& label, std::string_view subject, Agreement agreement);

} // namespace tensorbench::embedding
