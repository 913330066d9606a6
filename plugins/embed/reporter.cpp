// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/embed/reporter.h"

#include "core/base/optional_json.h"
#include "core/base/units.h"
#include "core/embedding/names.h"
#include "plugins/embed/cautions.h"
#include "plugins/embed/shapes_report.h"
#include "plugins/embed/size_report.h"
#include "plugins/embed/sweep.h"

#include <fmt/ranges.h>

namespace tensorbench::embedding {
namespace {

std::vector<Column> configurationColumns()
{
    return {{"configuration", "", "Configuration"},
            {"precision", "", "Precision"},
            {"batch_size", "", "Batch size"},
            {"bag_size", "", "Bag size"},
            {"threads", "", "Threads"},
            {"bytes_per_batch", "B", "Bytes per batch"},
            {"seconds_per_batch", "s", "Mean time"},
            {"p50_seconds", "s", "p50"},
            {"p99_seconds", "s", "p99"},
            {"bandwidth_gbps", "GB/s", "Mean bandwidth"},
            {"limit_gbps", "GB/s", "Limit"},
            {"cache_line_gbps", "GB/s", "Cache-line traffic"},
            {"limit_seconds", "s", "Time at the limit"},
            {"fraction_of_limit", "", "Fraction of the limit"},
            {"speedup_vs_fbgemm", "×", "Against FBGEMM"},
            {"max_abs_error", "", "Largest error"},
            {"curve", "", "Curve"},
            {"median_seconds", "s", "Median time"},
            {"samples_per_second", "", "Samples per second"},
            {"median_gbps", "GB/s", "Median bandwidth"}};
}

} // namespace

const Standing* Measurement::find(Role role) const
{
    const auto found = std::ranges::find(standings, role, &Standing::role);
    return found == standings.end() ? nullptr : &*found;
}

std::optional<double> Measurement::timeRatio(Role role) const
{
    const Standing* const other = find(role);
    return other != nullptr ? std::optional(other->median / standings.front().median) : std::nullopt;
}

bool Measurement::ranScalarCode(Role role) const
{
    const Standing* const other = find(role);
    return other != nullptr && other->instructionSet == scalarCode;
}

std::optional<double> Measurement::maxAbsError() const
{
    return standings.empty() ? std::nullopt : std::optional(standings.front().agreement->maxAbsError);
}

std::optional<double> Measurement::medianSeconds() const
{
    return standings.empty() ? std::nullopt : std::optional(standings.front().median);
}

std::optional<double> Measurement::samplesPerSecond() const
{
    const double time = medianSeconds().value_or(seconds);
    return time > 0 ? std::optional(configuration.samples / time) : std::nullopt;
}

Reporter::Reporter(const Job& job, const Experiment& experiment)
    : m_job(job), m_experiment(experiment), m_log(job, experiment, experiment.configurations().size())
{
}

void Reporter::begin(bool withStandings)
{
    m_log.open();
    m_job.table("configurations", "Results", configurationColumns());
    if (m_experiment.configurations().size() > 1)
        declareSweepCharts(withStandings);
    if (withStandings) {
        m_job.table("comparison", "Comparison",
                    {{"configuration", "", "Configuration"},
                     {"kernel", "", "Kernel"},
                     {"median_seconds", "s", "Median time"},
                     {"fastest_seconds", "s", "Fastest run"},
                     {"slowest_seconds", "s", "Slowest run"},
                     {"bandwidth_gbps", "GB/s", "Bandwidth"},
                     {"relative_time", "×", "Time over ours"},
                     {"max_abs_error", "", "Largest error"},
                     {"instruction_set", "", "Instruction set"}});
    }
    if (withStandings && m_job.get<bool>("compare"))
        m_job.chart({.id = "comparison",
                     .kind = "bar",
                     .title = "Bandwidth of each kernel",
                     .table = "comparison",
                     .x = "configuration",
                     .y = {"bandwidth_gbps"},
                     .series = "kernel"});

    m_log.startTable({{"seconds_per_batch", "s", "Time per batch"}, {"bandwidth_gbps", "GB/s", "Bandwidth"}});
    Json options = Json::object();
    if (m_experiment.warmupRuns > 0)
        options["guides"] =
            Json::array({{{"label", "end of warm-up"}, {"x", m_experiment.warmupRuns - 0.5}}});
    m_job.chart({"run_bandwidth",
                 "line",
                 "Bandwidth per run",
                 "runs",
                 "run",
                 {"bandwidth_gbps"},
                 "configuration",
                 options});
    m_job.chart(
        {"run_time", "line", "Time per run", "runs", "run", {"seconds_per_batch"}, "configuration", options});
    reportSizes(m_job, m_experiment);
}

void Reporter::declareSweepCharts(bool withStandings) const
{
    Chart chart{.kind = "bar", .table = "configurations", .x = "configuration"};
    if (const std::optional<SweepAxis> axis = plottedAxis(m_experiment)) {
        chart.kind = "line";
        chart.x = configurationColumns().at(1 + static_cast<std::size_t>(*axis)).name;
        chart.series = "curve";
        chart.options = {{"x_log", *axis != SweepAxis::Threads},
                         {"dashed", Json::array({"limit_gbps", "limit_seconds"})}};
    }
    using Names = std::vector<std::string>;
    chart.id = "sweep_samples";
    chart.title = "Samples per second";
    chart.y = {"samples_per_second"};
    m_job.chart(chart);
    chart.id = "sweep_bandwidth";
    chart.title = withStandings ? "Bandwidth and its limit" : "Bandwidth";
    chart.y = withStandings ? Names{"median_gbps", "limit_gbps"} : Names{"bandwidth_gbps"};
    m_job.chart(chart);
    chart.id = "sweep_latency";
    chart.title = "Latency of a batch";
    chart.y =
        withStandings ? Names{"p50_seconds", "p99_seconds", "limit_seconds"} : Names{"seconds_per_batch"};
    chart.options["y_log"] = chart.kind == "line";
    m_job.chart(chart);
}

void Reporter::addRun(const Configuration& configuration, int run, double seconds, double bandwidth)
{
    m_log.addRun(labelOf(configuration), run, {seconds, bandwidth});
}

void Reporter::addMeasurement(const Measurement& measurement)
{
    m_measurements.push_back(measurement);
    const Configuration& configuration = measurement.configuration;
    const double bytes = m_experiment.bytesPerBatch(configuration);
    const Standing* const ours = measurement.find(Role::Ours);
    const Standing* const limit = measurement.find(Role::Limit);
    const auto traffic = measurement.cacheLineBytes;
    m_job.row("configurations", {labelOf(configuration),
                                 nameOf(configuration.precision),
                                 configuration.batchSize,
                                 plainNumber(configuration.meanBagSize()),
                                 configuration.threads,
                                 plainNumber(bytes),
                                 measurement.seconds,
                                 ours != nullptr ? Json(ours->p50) : Json(),
                                 ours != nullptr ? Json(ours->p99) : Json(),
                                 measurement.gigabytesPerSecond,
                                 limit != nullptr ? Json(gigabytesPerSecond(bytes, limit->median)) : Json(),
                                 traffic ? Json(gigabytesPerSecond(*traffic, measurement.seconds)) : Json(),
                                 limit != nullptr ? Json(limit->median) : Json(),
                                 orNull(measurement.timeRatio(Role::Limit)),
                                 orNull(measurement.timeRatio(Role::Fbgemm)),
                                 orNull(measurement.maxAbsError()),
                                 configurationLabel(m_experiment, configuration, plottedAxis(m_experiment)),
                                 orNull(measurement.medianSeconds()),
                                 orNull(measurement.samplesPerSecond()),
                                 ours != nullptr ? Json(gigabytesPerSecond(bytes, ours->median)) : Json()});
    addStandings(measurement);
}

void Reporter::addStandings(const Measurement& measurement) const
{
    const std::string label = labelOf(measurement.configuration);
    const double bytes = m_experiment.bytesPerBatch(measurement.configuration);
    for (const Standing& standing : measurement.standings) {
        const std::optional<Agreement>& agreement = standing.agreement;
        m_job.row("comparison", {label, standing.name, standing.median, standing.fastest, standing.slowest,
                                 gigabytesPerSecond(bytes, standing.median),
                                 standing.median / measurement.standings[0].median,
                                 agreement ? Json(agreement->maxAbsError) : Json(),
                                 standing.instructionSet.empty() ? Json() : Json(standing.instructionSet)});
        if (!agreement || agreement->withinRounding)
            continue;
        const std::string fault = unexplainedDifference(label, "the output of " + standing.name, *agreement);
        if (standing.role == Role::Ours)
            m_job.failCheck(fault);
        else
            m_job.warn(fault);
    }
}

void Reporter::conclude(const std::string& device) const
{
    if (m_measurements.empty()) {
        m_job.answer("The script ran, and printed no result that can be read.");
        return;
    }
    const Measurement& best = *std::ranges::max_element(m_measurements, {}, &Measurement::samplesPerSecond);
    reportTables(m_job, m_experiment, best.configuration, best.tableSeconds);
    if (!best.tableSeconds.empty())
        m_job.chart({"table_time", "bar", "Time per table", "tables", "name", {"seconds_per_batch"}});

    std::optional<double> largestError;
    for (const Measurement& measurement : m_measurements)
        largestError = std::max(largestError, measurement.maxAbsError());
    m_job.summary("configuration", labelOf(best.configuration));
    m_job.summary("bytes_per_batch", plainNumber(m_experiment.bytesPerBatch(best.configuration)));
    m_job.summary("table_bytes", m_experiment.layout(best.configuration.precision).bytes);
    m_job.summary("max_abs_error", orNull(largestError));
    reportSpeed(best);
    warnOfSkewedTimes();

    std::vector<std::string> ratios;
    if (m_job.get<bool>("compare")) {
        m_job.summary("speedup_vs_fbgemm", nullptr);
        m_job.summary("fraction_of_limit", nullptr);
        m_job.summary("speedup_vs_pytorch", orNull(meanTimeRatio(Role::PyTorch)));
    }
    if (const auto speedup = meanTimeRatio(Role::Fbgemm)) {
        m_job.headline({"speedup_vs_fbgemm", "×", "Against FBGEMM"}, *speedup);
        ratios.push_back(fmt::format("{:.2f}× FBGEMM's speed", *speedup));
    }
    if (const auto fraction = meanTimeRatio(Role::Limit)) {
        m_job.summary("fraction_of_limit", *fraction);
        m_job.headline({"percent_of_limit", "%", "Of the memory's limit"}, 100 * *fraction);
        ratios.push_back(fmt::format("{:.0f}% of a pure gather's", 100 * *fraction) +
                         (ratios.empty() ? " speed" : ""));
    }

    const bool isSweep = m_measurements.size() > 1;
    const std::optional<double> median = best.medianSeconds();
    const std::string time =
        fmt::format("a {} of {}", median ? "median" : "mean", formatSeconds(median.value_or(best.seconds)));
    std::string rates = fmt::format(
        "{:.2f} GB/s", median ? gigabytesPerSecond(m_experiment.bytesPerBatch(best.configuration), *median)
                              : best.gigabytesPerSecond);
    if (const auto samples = best.samplesPerSecond())
        rates = fmt::format("{} samples/s, {}", formatCount(*samples), rates);
    std::string answer =
        isSweep ? fmt::format(
                      "Of {} configurations on {}, the most samples a second come from {}: {} a batch ({})",
                      m_measurements.size(), device, labelOf(best.configuration), time, rates)
                : fmt::format("A batch of {:.0f} takes {} on {} ({})", best.configuration.samples, time,
                              device, rates);
    if (!ratios.empty())
        answer += fmt::format("{} {}", isSweep ? "; on average they reach" : ":", fmt::join(ratios, " and "));
    const auto scalar = std::ranges::count_if(m_measurements, [](const Measurement& measurement) {
        return measurement.ranScalarCode(Role::Fbgemm);
    });
    if (scalar > 0)
        answer += isSweep
                      ? fmt::format(
                            ". The average leaves out FBGEMM's time in {} of them, where it ran scalar code",
                            scalar)
                      : ". FBGEMM ran scalar code, so its time is no measure of ours";
    m_job.answer(answer + ".");
}

void Reporter::reportSpeed(const Measurement& best) const
{
    const std::optional<double> median = best.medianSeconds();
    m_job.summary("seconds_per_batch", best.seconds);
    m_job.summary("bandwidth_gbps", best.gigabytesPerSecond);
    m_job.summary("bytes_per_second", best.gigabytesPerSecond * 1e9);
    if (!median) {
        m_job.headline({"seconds_per_batch", "s", "Mean time per batch"}, best.seconds);
        m_job.headline({"samples_per_second", "", "Samples per second"}, orNull(best.samplesPerSecond()));
        m_job.headline({"bytes_per_second", "B/s", "Mean bandwidth"}, best.gigabytesPerSecond * 1e9);
        return;
    }
    m_job.headline({"median_seconds", "s", "Median time per batch"}, *median);
    m_job.headline({"samples_per_second", "", "Samples per second"}, orNull(best.samplesPerSecond()));
    m_job.headline({"median_bytes_per_second", "B/s", "Median bandwidth"},
                   m_experiment.bytesPerBatch(best.configuration) / *median);
    if (best.cacheLineBytes) {
        m_job.summary("cache_line_bytes_per_second", *best.cacheLineBytes / best.seconds);
        m_job.headline({"median_cache_line_bytes_per_second", "B/s", "Median cache-line traffic"},
                       *best.cacheLineBytes / *median);
    }
}

void Reporter::warnOfSkewedTimes() const
{
    std::vector<MeanAndMedian> times;
    for (const Measurement& measurement : m_measurements) {
        if (const std::optional<double> median = measurement.medianSeconds())
            times.push_back({labelOf(measurement.configuration), measurement.seconds, *median});
    }
    if (const auto warning = skewWarning(m_experiment, times))
        m_job.warn(*warning + " The headline figures use the median; FBGEMM's result lines and "
                              "seconds_per_batch use the mean.");
}

std::optional<double> Reporter::meanTimeRatio(Role role) const
{
    std::vector<double> ratios;
    for (const Measurement& measurement : m_measurements) {
        if (const auto ratio = measurement.timeRatio(role); ratio && !measurement.ranScalarCode(role))
            ratios.push_back(*ratio);
    }
    return geometricMean(ratios);
}

std::string Reporter::labelOf(const Configuration& configuration) const
{
    return configurationLabel(m_experiment, configuration);
}

} // namespace tensorbench::embedding
