// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/inspection/statistics.h"
#include "plugins/inspect/reports.h"

#include <fmt/ranges.h>

namespace tensorbench::inspection {

namespace {

void startStatisticsTable(const Job& job)
{
    job.table("statistics", "Statistics",
              {{"path"},
               {"min"},
               {"max"},
               {"mean"},
               {"std", "", "Deviation"},
               {"zeros"},
               {"nan", "", "NaN"},
               {"inf", "", "Infinite"},
               {"sum"},
               {"weighted_sum"},
               {"sum_imag", "", "Imaginary sum"}});
}

std::vector<Json> statisticsRow(const TensorView& tensor, const Statistics& statistics)
{
    const auto ifAnyFinite = [&](double value) { return statistics.finiteCount > 0 ? Json(value) : Json(); };
    return {tensor.path,
            ifAnyFinite(statistics.minimum),
            ifAnyFinite(statistics.maximum),
            ifAnyFinite(statistics.mean),
            ifAnyFinite(statistics.standardDeviation()),
            statistics.zeroCount,
            statistics.nanCount,
            statistics.infinityCount,
            statistics.sum,
            statistics.weightedSum,
            isComplex(tensor.dtype) ? Json(statistics.imaginarySum) : Json()};
}

std::string describeNonFinite(const TensorView& tensor, const Statistics& statistics)
{
    return fmt::format("'{}' has {} NaN and {} infinite of {}.", tensor.path, statistics.nanCount,
                       statistics.infinityCount, counted(tensor.elementCount(), "value"));
}

} // namespace

std::string reportStatistics(const Job& job, std::vector<TensorView> tensors)
{
    constexpr std::size_t mostWarnings = 5;
    std::string leftOut;
    if (const auto first = std::ranges::find_if_not(tensors, &TensorView::isReadable);
        first != tensors.end()) {
        const std::string example = fmt::format("'{}' ({})", first->path, first->storedType());
        leftOut = fmt::format(" That leaves out {} whose values cannot be read, such as {}.",
                              counted(std::erase_if(tensors, std::not_fn(&TensorView::isReadable)), "tensor"),
                              example);
    }
    startStatisticsTable(job);
    job.chart({.id = "statistics",
               .kind = "tree",
               .title = "Values by tensor",
               .table = "statistics",
               .x = "path",
               .y = {"min", "max", "mean", "std", "nan", "inf"},
               .options = {{"activate", {{"tensor", "path"}}}}});

    std::uint64_t total = 0;
    for (const TensorView& tensor : tensors)
        total += tensor.elementCount();
    Pace pace(job, "Reading the values");
    std::uint64_t done = 0;
    const ScanProgress progress = [&](std::int64_t elements) { pace.reached(done += elements, total); };

    RowBatches rows(job, "statistics");
    std::size_t nonFinite = 0;
    for (const TensorView& tensor : tensors) {
        const Statistics statistics = measure(tensor, progress);
        rows.add(statisticsRow(tensor, statistics));
        if (!statistics.isFinite() && ++nonFinite <= mostWarnings)
            job.warn(describeNonFinite(tensor, statistics));
    }
    rows.send();
    job.headline({"non_finite_tensors", "", "Tensors with NaN or infinity"}, nonFinite);
    if (nonFinite == 0)
        return "No value is NaN or infinite." + leftOut;
    return fmt::format("{} NaN or infinite values.{}",
                       counted(nonFinite, "tensor") + (nonFinite == 1 ? " has" : " have"), leftOut);
}

std::string reportHistogram(const Job& job, const TensorView& tensor)
{
    Pace pace(job, "Reading " + tensor.path);
    std::uint64_t done = 0;
    const ScanProgress progress = [&](std::int64_t elements) {
        pace.reached(done += elements, 2 * tensor.elementCount());
    };
    const Statistics statistics = measure(tensor, progress);
    if (!job.get<bool>("stats")) {
        startStatisticsTable(job);
        job.row("statistics", statisticsRow(tensor, statistics));
        if (!statistics.isFinite())
            job.warn(describeNonFinite(tensor, statistics));
    }

    Json rows = Json::array();
    for (const HistogramBin& bin : histogram(tensor, statistics, progress))
        rows.push_back(Json::array({bin.centre, bin.count}));
    job.table("histogram", "Histogram", {{"value"}, {"count", "", "Elements"}});
    job.rows("histogram", std::move(rows));
    job.chart({.id = "histogram",
               .kind = "histogram",
               .title = "Values of " + tensor.path,
               .table = "histogram",
               .x = "value",
               .y = {"count"}});

    if (statistics.finiteCount == 0)
        return fmt::format("{} has no finite value.", tensor.path);
    return fmt::format("{} runs from {:.4g} to {:.4g}, with mean {:.4g} and deviation {:.4g}.", tensor.path,
                       statistics.minimum, statistics.maximum, statistics.mean,
                       statistics.standardDeviation());
}

} // namespace tensorbench::inspection
