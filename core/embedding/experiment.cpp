// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/experiment.h"

#include "core/base/errors.h"
#include "core/base/units.h"
#include "core/embedding/names.h"

#include <cmath>
#include <numeric>

namespace tensorbench::embedding {
namespace {

constexpr double mostLookupsPerRun = 8e6;
constexpr std::size_t mostConfigurations = 1000;

/// As Python prints a float: "13.0", "1298560.6538461538".
std::string pythonFloat(double value)
{
    return value == std::floor(value) ? fmt::format("{:.1f}", value) : fmt::format("{}", value);
}

double outputValueBytes(const std::string& name)
{
    const auto type = named<OutputType>(outputTypeNames, name);
    return type ? bytesOf(*type) : bitsOf(named<WeightType>(weightTypeNames, name).value()) / 8.0;
}

/// The memory besides the tables: the requests, the outputs of each implementation and of the check, and the
/// buffer that flushes the caches.
double workingBytes(const Experiment& experiment, const Configuration& configuration)
{
    double outputValues = 0;
    for (std::size_t table = 0; table < experiment.shapes.size(); ++table)
        outputValues += static_cast<double>(configuration.batchSize) * experiment.shapes[table].dim *
                        (experiment.pooling == Pooling::None ? configuration.bagSizes[table] : 1);
    const double bags =
        static_cast<double>(configuration.batchSize) * static_cast<double>(experiment.shapes.size());
    const double batchBytes =
        4 * (configuration.lookups() * (experiment.distribution.weighted ? 2 : 1) + bags);
    return (2 * experiment.batchesPerRun(configuration) + 1) * batchBytes +
           outputValues * (6 * outputValueBytes(experiment.outputName) + 8) +
           2 * static_cast<double>(lastLevelCacheBytes());
}

} // namespace

double Configuration::lookups() const
{
    return std::inner_product(bagSizes.begin(), bagSizes.end(), bagCounts.begin(), 0.0);
}

double Configuration::meanBagSize() const
{
    return std::accumulate(bagSizes.begin(), bagSizes.end(), 0.0) / static_cast<double>(bagSizes.size());
}

Shapes withRowCap(Shapes shapes, std::int64_t rowCap)
{
    for (Shape& shape : shapes)
        shape.rows = std::min(shape.rows, rowCap);
    return shapes;
}

void Experiment::validate() const
{
    for (std::size_t table = 0; table < shapes.size(); ++table) {
        const int dim = shapes[table].dim;
        for (const WeightType precision : precisions) {
            if (dim * bitsOf(precision) % 8 != 0)
                badInput(
                    "{}: table {} is {} wide, and an {} row must fill whole bytes. Make the width a multiple "
                    "of {}, or choose another precision.",
                    origin, table, dim, nameOf(precision), 8 / bitsOf(precision));
        }
        if (pooling == Pooling::None && dim != shapes[0].dim)
            badInput("{}: table 0 is {} wide and table {} is {}, but --pooling none needs equal widths. Pool "
                     "with sum "
                     "or mean, or make the widths equal.",
                     origin, shapes[0].dim, table, dim);
    }
    if (pooling == Pooling::None && distribution.weighted)
        badInput("Weights apply to pooled lookups only. Pool with sum or mean, or leave the weights out.");

    const std::size_t count = precisions.size() * threadCounts.size() * batchSizes.size() * bagSizes.size();
    if (count > mostConfigurations)
        badInput("The lists make {} configurations, and the limit is {}. Shorten them.", count,
                 mostConfigurations);
    for (const Configuration& configuration : configurations()) {
        const double bags = static_cast<double>(configuration.batchSize) * static_cast<double>(shapes.size());
        if (std::max(configuration.lookups(), bags) > mostLookupsPerBatch)
            badInput("A batch of {} makes {} lookups, more than 32-bit offsets can count. Lower --batch-size "
                     "or the "
                     "bag size.",
                     configuration.batchSize, formatCount(configuration.lookups()));
    }
}

std::vector<Configuration> Experiment::configurations() const
{
    const auto meansOf = [&](int batchSize, int bagSize) {
        if (trace)
            return trace->means(batchSize);
        BatchMeans means{static_cast<double>(batchSize), std::vector<double>(shapes.size(), batchSize)};
        for (const Shape& shape : shapes)
            means.bagSizes.push_back(shape.bagSize.value_or(bagSize));
        return means;
    };
    std::vector<Configuration> all;
    for (const WeightType precision : precisions) {
        for (const int threads : threadCounts) {
            for (const int bagSize : bagSizes) {
                for (const int batchSize : batchSizes) {
                    BatchMeans means = meansOf(batchSize, bagSize);
                    all.push_back({precision, threads, batchSize, bagSize, std::move(means.bagSizes),
                                   means.samples, std::move(means.bagCounts)});
                }
            }
        }
    }
    return all;
}

Layout Experiment::layout(WeightType precision) const
{
    return {shapes, {precision, fp8}, rowAlignment};
}

RequestSource Experiment::requests(const Configuration& configuration) const
{
    if (trace)
        return trace->replay(configuration.batchSize);
    Shapes withBags = shapes;
    for (Shape& shape : withBags)
        shape.bagSize = shape.bagSize.value_or(configuration.bagSize);
    return randomRequests(withBags, configuration.batchSize, distribution, seed);
}

int Experiment::batchesPerRun(const Configuration& configuration) const
{
    return iterations.value_or(
        static_cast<int>(std::clamp(mostLookupsPerRun / (configuration.lookups() + 1), 3.0, 100.0)));
}

double Experiment::tableBytesPerBatch(const Configuration& configuration, std::size_t table) const
{
    const double bagSize = configuration.bagSizes[table];
    const double written = outputValueBytes(outputName) * (pooling == Pooling::None ? bagSize : 1);
    return (written + bitsOf(configuration.precision) / 8.0 * bagSize) * configuration.bagCounts[table] *
           shapes[table].dim;
}

double Experiment::bytesPerBatch(const Configuration& configuration) const
{
    double bytes = 0;
    for (std::size_t table = 0; table < shapes.size(); ++table)
        bytes += tableBytesPerBatch(configuration, table);
    return bytes;
}

std::string Experiment::resultLine(const Configuration& configuration, double seconds) const
{
    double rows = 0;
    double dims = 0;
    for (const Shape& shape : shapes) {
        rows += static_cast<double>(shape.rows);
        dims += shape.dim;
    }
    const auto tables = static_cast<double>(shapes.size());
    return fmt::format(
        "{} Forward, B: {}, E: {}, T: {}, D: {}, L: {}, W: {}, BW: {: .2f} GB/s, Time: {:.0f}us, "
        "Memory Usage For Pruning: 0 GB",
        nameOf(configuration.precision), configuration.batchSize, pythonFloat(rows / tables), shapes.size(),
        pythonFloat(dims / tables), pythonFloat(configuration.meanBagSize()),
        distribution.weighted ? "True" : "False", gigabytesPerSecond(bytesPerBatch(configuration), seconds),
        seconds * 1e6);
}

double Experiment::memoryNeeded(std::int64_t rowCap) const
{
    const Shapes capped = withRowCap(shapes, rowCap);
    double tables = 0;
    for (const WeightType precision : precisions)
        tables = std::max(tables, static_cast<double>(Layout(capped, {precision, fp8}, rowAlignment).bytes));
    double working = 0;
    for (const Configuration& configuration : configurations()) {
        const double extra = extraBytes ? extraBytes(capped, configuration, batchesPerRun(configuration)) : 0;
        working = std::max(working, workingBytes(*this, configuration) + extra);
    }
    return tables + working;
}

std::optional<std::string> Experiment::whyTooLarge(std::uint64_t availableBytes,
                                                   std::string_view memoryName) const
{
    const auto available = static_cast<double>(availableBytes);
    const double needed = memoryNeeded();
    if (needed <= available)
        return std::nullopt;
    const std::string cause =
        fmt::format("{}: the tables and requests need {} ({:.1f} GB), and {} of {} is available.", origin,
                    formatBytes(needed), needed / 1e9, formatBytes(available), memoryName);
    // Suggest a round row cap, with a margin because the free memory changes.
    const auto fits = [&](std::int64_t rowCap) { return memoryNeeded(rowCap) <= 0.9 * available; };
    if (!fits(1))
        return cause +
               " The requests and outputs alone are too large: lower --batch-size, --bag-size or --iters.";
    std::int64_t unit = 1;
    while (fits(unit * 10))
        unit *= 10;
    std::int64_t rowCap = unit;
    while (fits(rowCap + unit))
        rowCap += unit;
    return fmt::format("{} They would fit with --max-rows {}.", cause, rowCap);
}

} // namespace tensorbench::embedding
