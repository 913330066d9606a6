// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/embed/reporter.h"

#include "core/base/errors.h"
#include "core/base/machine.h"
#include "core/base/optional_json.h"
#include "core/base/units.h"
#include "core/embedding/names.h"
#include "core/embedding/tables/quantisation.h"
#include "plugins/embed/shapes_report.h"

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
    : m_job(job), m_experiment(experiment), m_configurations(experiment.configurations())
{
}

void Reporter::reportSizes() const
{
    reportTables(m_configurations.front(), {});
    m_job.chart({.id = "table_bytes",
                 .kind = "bar",
                 .title = "Bytes per table",
                 .table = "tables",
                 .x = "name",
                 .y = {"table_bytes", "bytes_per_batch"},
                 .options = {{"y_log", true}}});

    m_job.table("precisions", "Size and error of each precision",
                {{"precision", "", "Precision"},
                 {"table_bytes", "B", "Size of the tables"},
                 {"relative_error", "", "Relative RMS error"}});
    for (const std::string_view name : weightTypeNames) {
        const Layout layout = m_experiment.layout(named<WeightType>(weightTypeNames, name).value());
        m_job.row("precisions", {name, layout.bytes, quantisationError(m_experiment.shapes, layout.format)});
    }
    m_job.chart({.id = "precisions",
                 .kind = "scatter",
                 .title = "Size against quantisation error",
                 .table = "precisions",
                 .x = "table_bytes",
                 .y = {"relative_error"},
                 .series = "precision"});
}

void Reporter::reportTables(const Configuration& configuration, const std::vector<double>& seconds) const
{
    m_job.table("tables", fmt::format("Tables ({})", labelOf(configuration)),
                {{"table", "", "Table"},
                 {"rows", "", "Rows"},
                 {"dim", "", "Width"},
                 {"bag_size", "", "Bag size"},
                 {"table_bytes", "B", "Size"},
                 {"bytes_per_batch", "B", "Bytes per batch"},
                 {"seconds_per_batch", "s", "Time on one thread"},
                 {"bags_per_batch", "", "Bags per batch"},
                 {"name", "", "Name"}});
    const std::vector<Json> labels = tableLabels(m_experiment.shapes);
    Json rows = Json::array();
    const Layout layout = m_experiment.layout(configuration.precision);
    for (std::size_t index = 0; index < layout.tables.size(); ++index) {
        const Table& table = layout.tables[index];
        rows.push_back({index, table.rows, table.dim, plainNumber(configuration.bagSizes[index]),
                        table.bytes(), plainNumber(m_experiment.tableBytesPerBatch(configuration, index)),
                        seconds.empty() ? Json() : Json(seconds[index]),
                        plainNumber(configuration.bagCounts[index]), labels[index]});
    }
    m_job.rows("tables", std::move(rows));
}

void Reporter::warnOfMisleadingTimes() const
{
    if (std::ranges::max(m_experiment.threadCounts) > usableProcessorCount())
        m_job.warn(
            fmt::format("There are more threads than the {} processors here, so they wait for each other.",
                        usableProcessorCount()));
    const auto cache = static_cast<double>(lastLevelCacheBytes());
    const auto staysInCache = [&](const Configuration& configuration) {
        return static_cast<double>(m_experiment.layout(configuration.precision).bytes) > cache &&
               static_cast<double>(m_experiment.trace->batchCount(configuration.batchSize)) *
                       configuration.lookups() * cacheLineBytes <
                   cache;
    };
    if (m_experiment.trace && std::ranges::any_of(m_configurations, staysInCache))
        m_job.warn("The trace is so short that its rows stay in the cache as it repeats. A longer one would "
                   "be slower.");
}

void Reporter::openLog()
{
    if (const auto path = m_job.find<std::string>("output")) {
        std::error_code reportedOnOpening;
        std::filesystem::create_directories(std::filesystem::path(*path).parent_path(), reportedOnOpening);
        m_log.open(*path);
        if (!m_log)
            badInput("Cannot write the log {}. Choose another place in --output.", *path);
    }
}

void Reporter::begin(bool withStandings)
{
    openLog();
    m_job.table("configurations", "Results", configurationColumns());
    if (m_configurations.size() > 1)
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

    m_job.table("runs", "Runs",
                {{"configuration", "", "Configuration"},
                 {"run", "", "Run"},
                 {"warmup", "", "Warm-up"},
                 {"seconds_per_batch", "s", "Time per batch"},
                 {"bandwidth_gbps", "GB/s", "Bandwidth"}});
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
    reportSizes();
}

void Reporter::declareSweepCharts(bool withStandings) const
{
    Chart chart{.kind = "bar", .table = "configurations", .x = "configuration"};
    if (const std::optional<Axis> axis = plottedAxis()) {
        chart.kind = "line";
        chart.x = configurationColumns().at(1 + static_cast<std::size_t>(*axis)).name;
        chart.series = "curve";
        chart.options = {{"x_log", *axis != Axis::Threads},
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

void Reporter::printLine(const std::string& line)
{
    m_job.print(line + "\n");
    if (m_log.is_open() && !(m_log << line << '\n' << std::flush))
        runFailed("Cannot write the log {}. Is the disk full?", m_job.get<std::string>("output"));
}

void Reporter::addRun(const Configuration& configuration, int run, double seconds, double bandwidth)
{
    const std::string label = labelOf(configuration);
    const int runs = m_experiment.warmupRuns + m_experiment.testRuns;
    m_job.row("runs", {label, run, run < m_experiment.warmupRuns, seconds, bandwidth});
    m_job.progress(std::min(1.0, ++m_runsDone / (runs * static_cast<double>(m_configurations.size()))),
                   fmt::format("{}: run {} of {}", label, run + 1, runs));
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
                                 labelOf(configuration, plottedAxis()),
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
        const std::string fault =
            fmt::format("{}: the output of {} differs from the plain reference by up to {:.3g}, "
                        "which rounding does not explain.",
                        label, standing.name, agreement->maxAbsError);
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
    reportTables(best.configuration, best.tableSeconds);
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
    const auto skew = [](const Measurement& measurement) {
        const std::optional<double> median = measurement.medianSeconds();
        return median ? std::max(measurement.seconds / *median, *median / measurement.seconds) : 1;
    };
    constexpr double largestQuietSkew = 1.25;
    const auto count = std::ranges::count_if(
        m_measurements, [&](const Measurement& measurement) { return skew(measurement) > largestQuietSkew; });
    if (count == 0)
        return;
    const Measurement& worst = *std::ranges::max_element(m_measurements, {}, skew);
    const std::string where = m_measurements.size() > 1
                                  ? fmt::format(" in {} of {} configurations, most in {}", count,
                                                m_measurements.size(), labelOf(worst.configuration))
                                  : "";
    m_job.warn(
        fmt::format("The mean and the median time differ{}: {} against {}. {} The headline figures use the "
                    "median; FBGEMM's result lines and seconds_per_batch use the mean.",
                    where, formatSeconds(worst.seconds), formatSeconds(*worst.medianSeconds()),
                    m_experiment.trace ? "The machine was busy, or the trace's batches differ in cost."
                                       : "The machine was probably busy."));
}

std::optional<double> Reporter::meanTimeRatio(Role role) const
{
    double logarithms = 0;
    int count = 0;
    for (const Measurement& measurement : m_measurements) {
        if (const auto ratio = measurement.timeRatio(role); ratio && !measurement.ranScalarCode(role)) {
            logarithms += std::log(*ratio);
            ++count;
        }
    }
    return count > 0 ? std::optional(std::exp(logarithms / count)) : std::nullopt;
}

bool Reporter::isSwept(Axis axis) const
{
    const std::array counts{m_experiment.precisions.size(), m_experiment.batchSizes.size(),
                            m_experiment.bagSizes.size(), m_experiment.threadCounts.size()};
    return counts.at(static_cast<std::size_t>(axis)) > 1;
}

std::optional<Reporter::Axis> Reporter::plottedAxis() const
{
    for (const Axis axis : {Axis::BatchSize, Axis::BagSize, Axis::Threads}) {
        if (isSwept(axis))
            return axis;
    }
    return std::nullopt;
}

std::string Reporter::labelOf(const Configuration& configuration, std::optional<Axis> without) const
{
    std::string label = nameOf(configuration.precision);
    const auto shows = [&](Axis axis) { return isSwept(axis) && without != axis; };
    if (shows(Axis::BatchSize))
        label += fmt::format(", batch {}", configuration.batchSize);
    if (shows(Axis::BagSize))
        label += fmt::format(", bag {}", configuration.bagSize);
    if (shows(Axis::Threads))
        label += fmt::format(", {} thread{}", configuration.threads, configuration.threads == 1 ? "" : "s");
    return label;
}

} // namespace tensorbench::embedding
