// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/embed/cautions.h"

#include "core/base/machine.h"
#include "core/base/units.h"

#include <fmt/format.h>

#include <algorithm>

namespace tensorbench::embedding {

void warnOfMisleadingTimes(const Job& job, const Experiment& experiment)
{
    if (std::ranges::max(experiment.threadCounts) > usableProcessorCount())
        job.warn(
            fmt::format("There are more threads than the {} processors here, so they wait for each other.",
                        usableProcessorCount()));
    const auto cache = static_cast<double>(lastLevelCacheBytes());
    const auto staysInCache = [&](const Configuration& configuration) {
        return static_cast<double>(experiment.layout(configuration.precision).bytes) > cache &&
               static_cast<double>(experiment.trace->batchCount(configuration.batchSize)) *
                       configuration.lookups() * cacheLineBytes <
                   cache;
    };
    if (experiment.trace && std::ranges::any_of(experiment.configurations(), staysInCache))
        job.warn("The trace is so short that its rows stay in the cache as it repeats. A longer one would "
                 "be slower.");
}

std::optional<std::string> skewWarning(const Experiment& experiment, const std::vector<MeanAndMedian>& times)
{
    constexpr double largestQuietSkew = 1.25;
    const auto count = std::ranges::count_if(
        times, [](const MeanAndMedian& each) { return each.skew() > largestQuietSkew; });
    if (count == 0)
        return std::nullopt;
    const MeanAndMedian worst = std::ranges::max(times, {}, &MeanAndMedian::skew);
    const std::string where = times.size() > 1 ? fmt::format(" in {} of {} configurations, most in {}", count,
                                                             times.size(), worst.label)
                                               : "";
    return fmt::format("The mean and the median time differ{}: {} against {}{}. {}", where,
                       formatSeconds(worst.mean), formatSeconds(worst.median),
                       worst.rival.empty() ? "" : " for " + worst.rival,
                       experiment.trace ? "The machine was busy, or the trace's batches differ in cost."
                                        : "The machine was probably busy.");
}

std::string unexplainedDifference(const std::string& label, std::string_view subject, Agreement agreement)
{
    return fmt::format(
        "{}: {} differs from the plain reference by up to {:.3g}, which rounding does not explain.", label,
        subject, agreement.maxAbsError);
}

} // namespace tensorbench::embedding
