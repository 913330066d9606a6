// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/tree/time_report.h"

#include "core/base/file_kind.h"
#include "core/base/stopwatch.h"
#include "core/base/units.h"
#include "core/contraction/listing.h"
#include "core/contraction/timing/workload.h"
#include "plugins/tree/optimization.h"

#include <fmt/format.h>

#include <algorithm>

namespace tensorbench::contraction {
namespace {

constexpr std::array sourceNames{"measured", "extrapolated", "predicted"};

/// An input's own tree can take many times as long as one that an earlier run found, so the answer says
/// which.
const char* timedSubject(const Job& job)
{
    if (wantsSearch(job))
        return "the tree that was found";
    const std::string file = job.find<std::string>("file").value_or("");
    std::error_code missing;
    return std::filesystem::is_regular_file(file, missing) && identifyFile(file) == FileKind::Report
               ? "the tree of the earlier result"
               : "the input's own tree, without a search,";
}

/// A roofline in the report's units.
struct Roof {
    Roof(const Roofline& roofline, const ElementType& type)
        : flopsPerSecond(roofline.multiplyAddsPerSecond * type.realFlopsPerMultiplyAdd()),
          bytesPerSecond(roofline.elementsPerSecond * static_cast<double>(type.bytes))
    {
    }

    double at(double intensity) const { return std::min(flopsPerSecond, intensity * bytesPerSecond); }

    double flopsPerSecond;
    double bytesPerSecond;
};

void startTimeTables(const Job& job)
{
    job.table("times", "Times",
              {{"shape", "", "Shape (batch, m, k, n)"},
               {"count", "", "Steps"},
               {"seconds", "s", "Time per slice"},
               {"matmul_seconds", "s", "Matmul"},
               {"transpose_seconds", "s", "Transposes"},
               {"source", "", "Source"},
               {"flops_per_second", "FLOP/s", "Matmul's real FLOP rate"},
               {"share_of_roof", "%", "Of the roof"}});
    job.table("roofline", "Roofline",
              {{"source", "", "Source"},
               {"shape", "", "Shape (batch, m, k, n)"},
               {"intensity", "FLOP/B", "Real FLOPs per byte"},
               {"flops_per_second", "FLOP/s", "Real FLOP rate"}});
}

/// Replaces the tables of times, and returns the estimate for all slices.
double showTimes(const Job& job, const std::vector<ShapeTime>& times, const Count& slices, const Roof& roof,
                 const ElementType& type)
{
    Json timeRows = Json::array();
    Json points = Json::array();
    const double ridge = roof.flopsPerSecond / roof.bytesPerSecond;
    std::array corners{ridge / 8, ridge, ridge * 8};
    double seconds = 0;
    double unmeasured = 0;
    for (const ShapeTime& time : times) {
        const auto& [shape, count, flops, written] = time.total;
        const double intensity = type.intensity(flops, shape.elements() * count);
        const double rate = toDouble(flops) * type.realFlopsPerMultiplyAdd() / time.productSeconds;
        const char* source = sourceNames.at(static_cast<std::size_t>(time.source));
        timeRows.push_back(Json::array({shapeText(shape), count, time.seconds(), time.productSeconds,
                                        time.copySeconds, source, rate, 100 * rate / roof.at(intensity)}));
        if (time.source != TimeSource::Predicted)
            points.push_back(Json::array({source, shapeText(shape), intensity, rate}));
        corners = {std::min(corners[0], intensity), ridge, std::max(corners[2], intensity)};
        seconds += time.seconds();
        unmeasured += time.unmeasuredSeconds;
    }
    for (const double intensity : corners)
        points.push_back(Json::array({"roof", nullptr, intensity, roof.at(intensity)}));

    startTimeTables(job);
    job.rows("times", std::move(timeRows));
    job.rows("roofline", std::move(points));

    const double total = seconds * toDouble(slices);
    const double extrapolated = seconds > 0 ? unmeasured / seconds : 0;
    job.headline({"estimated_seconds", "s", "Time for all slices (estimated)"}, total);
    job.summary("estimated_seconds_per_slice", seconds);
    job.summary("extrapolated_fraction", extrapolated);
    job.answer(fmt::format("Contracting {} in {} would take about {}{}.", timedSubject(job), type.name,
                           formatSeconds(total),
                           extrapolated < 0.005 ? ""
                                                : fmt::format("; {:.0f}% of a slice's time is extrapolated",
                                                              100 * extrapolated)));
    return total;
}

void printTimes(const Job& job, const std::vector<ShapeTime>& times)
{
    const auto top = job.get<std::size_t>("top");
    std::string text = fmt::format("\ntop_{}_shapes_by_time_per_slice\n", top);
    for (const ShapeTime& time : std::span(times).first(std::min(top, times.size()))) {
        text += fmt::format("shape={} count={} matmul_seconds={:.3e} transpose_seconds={:.3e} source={}\n",
                            shapeText(time.total.shape), time.total.count, time.productSeconds,
                            time.copySeconds, sourceNames.at(static_cast<std::size_t>(time.source)));
    }
    job.print(text);
}

} // namespace

void startTimeReport(const Job& job)
{
    startTimeTables(job);
    job.chart({"roofline",
               "scatter",
               "Matmul shapes on the measured roofline",
               "roofline",
               "intensity",
               {"flops_per_second"},
               "source",
               {{"x_log", true},
                {"y_log", true},
                {"lines", Json::array({"roof"})},
                {"dashed", Json::array({"extrapolated"})}}});
    job.chart({"times",
               "stacked",
               "Time by matmul shape, one slice",
               "times",
               "shape",
               {"matmul_seconds", "transpose_seconds"},
               "",
               {{"limit", 12}, {"horizontal", true}, {"y_title", "Time per slice"}}});
}

double reportTimes(const Job& job, const Study& study, const Bench& bench)
{
    const auto budget = job.get<double>("time_budget");
    const Stopwatch stopwatch;
    job.estimate(budget);
    job.progress(0, "measuring the roofline");
    KernelTimer timer(bench.options, bench.memoryBytes, budget / 5);
    const Roof roof(timer.roofline(), bench.type);
    job.summary("peak_flops_per_second", roof.flopsPerSecond);
    job.summary("peak_bytes_per_second", roof.bytesPerSecond);

    Workload workload(study.tree, study.analysis, timer.roofline());
    const auto show = [&] {
        return showTimes(job, workload.byShape(), study.analysis.slices, roof, bench.type);
    };
    show();
    Stopwatch sinceShown;
    workload.measure(timer, std::max(budget / 2, budget - stopwatch.seconds()), [&](double fraction) {
        job.throwIfStopped();
        if (sinceShown.seconds() > 0.5) {
            job.progress(fraction, "timing the steps");
            show();
            sinceShown.restart();
        }
    });
    const double seconds = show();
    printTimes(job, workload.byShape());
    job.print(fmt::format("\ntime dtype={} device={} estimated_seconds={:.3e}\n", bench.type.name,
                          bench.options.device().str(), seconds));
    return seconds;
}

} // namespace tensorbench::contraction
