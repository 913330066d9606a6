// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/embed/sweep.h"

#include "core/embedding/names.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace tensorbench::embedding {
namespace {

bool isSwept(const Experiment& experiment, SweepAxis axis)
{
    const std::array counts{experiment.precisions.size(), experiment.batchSizes.size(),
                            experiment.bagSizes.size(), experiment.threadCounts.size()};
    return counts.at(static_cast<std::size_t>(axis)) > 1;
}

} // namespace

std::optional<SweepAxis> plottedAxis(const Experiment& experiment)
{
    for (const SweepAxis axis : {SweepAxis::BatchSize, SweepAxis::BagSize, SweepAxis::Threads}) {
        if (isSwept(experiment, axis))
            return axis;
    }
    return std::nullopt;
}

std::string configurationLabel(const Experiment& experiment, const Configuration& configuration,
                               std::optional<SweepAxis> without)
{
    std::string label = nameOf(configuration.precision);
    const auto shows = [&](SweepAxis axis) { return isSwept(experiment, axis) && without != axis; };
    if (shows(SweepAxis::BatchSize))
        label += fmt::format(", batch {}", configuration.batchSize);
    if (shows(SweepAxis::BagSize))
        label += fmt::format(", bag {}", configuration.bagSize);
    if (shows(SweepAxis::Threads))
        label += fmt::format(", {} thread{}", configuration.threads, configuration.threads == 1 ? "" : "s");
    return label;
}

std::optional<double> geometricMean(const std::vector<double>& ratios)
{
    if (ratios.empty())
        return std::nullopt;
    double logarithms = 0;
    for (const double ratio : ratios)
        logarithms += std::log(ratio);
    return std::exp(logarithms / static_cast<double>(ratios.size()));
}

} // namespace tensorbench::embedding
