// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/training/training_plan.h"

#include "core/embedding/training/table_updater.h"

#include <algorithm>

namespace tensorbench::embedding {

std::int64_t optimizerStateBytes(const Shapes& shapes, Optimizer optimizer)
{
    std::int64_t rows = 0;
    for (const Shape& shape : shapes)
        rows += shape.rows;
    return optimizer == Optimizer::Sgd ? 0 : rows * 4;
}

double TrainingPlan::extraBytes(const Shapes& shapes, const Configuration& configuration,
                                int batchesPerRun) const
{
    double state = 0;
    for (const Optimizer optimizer : optimizers)
        state = std::max(state, static_cast<double>(optimizerStateBytes(shapes, optimizer)));
    const Layout layout(shapes, {configuration.precision}, cpuRowAlignment);
    const double copy = static_cast<double>(layout.bytes) + state;
    const double gradient = 4.0 * configuration.batchSize * layout.totalDim;

    double mostLookups = 0;
    double touchedRows = 0;
    for (std::size_t table = 0; table < shapes.size(); ++table) {
        const double lookups = configuration.bagSizes[table] * configuration.bagCounts[table];
        mostLookups = std::max(mostLookups, lookups);
        touchedRows +=
            4 * std::min(lookups, static_cast<double>(shapes[table].rows)) * (shapes[table].dim + 2);
    }
    const int widest = std::ranges::max(shapes, {}, &Shape::dim).dim;
    constexpr double checkBytesPerLookup = 112;
    double bytes =
        state + 2 * gradient + 2 * touchedRows + checkBytesPerLookup * mostLookups +
        configuration.threads * TableUpdater::bytesPerThread(mostLookups, configuration.batchSize, widest);
    if (savesSample)
        bytes += copy;
    if (racesFbgemm) {
        constexpr double pythonBytes = 600e6;
        // Two runs' worth of indices and weights, both in the exchange file and in Python.
        const double requests = 32.0 * batchesPerRun * configuration.lookups();
        bytes += pythonBytes + copy + requests + 3 * gradient + 2 * touchedRows;
    }
    return bytes;
}

} // namespace tensorbench::embedding
