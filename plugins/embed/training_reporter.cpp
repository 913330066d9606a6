// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/embed/training_reporter.h"

#include "core/base/units.h"
#include "core/embedding/names.h"
#include "plugins/embed/cautions.h"
#include "plugins/embed/sweep.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace tensorbench::embedding {
namespace {

/// A step reads each row in the forward pass, and reads and writes it in the update.
constexpr double passesPerStep = 3;

std::string handicapText(FbgemmHandicap handicap)
{
    if (handicap == FbgemmHandicap::None)
        return "";
    return handicap == FbgemmHandicap::ScalarHalves ? "is scalar code for fp16"
                                                    : "stalls on Zen 2 with row-wise Adagrad";
}

} // namespace

TrainingReporter::TrainingReporter(const Job& job, const Experiment& experiment, const TrainingPlan& plan)
    : m_job(job),
      m_experiment(experiment),
      m_plan(plan),
      m_log(job, experiment, experiment.configurations().size() * plan.optimizers.size())
{
}

void TrainingReporter::begin()
{
    m_log.open();
    warnOfMisleadingTimes(m_job, m_experiment);
    std::vector<Column> columns{{"configuration", "", "Configuration"},
                                {"precision", "", "Precision"},
                                {"optimizer", "", "Optimizer"},
                                {"batch_size", "", "Batch size"},
                                {"bag_size", "", "Bag size"},
                                {"threads", "", "Threads"},
                                {"median_seconds", "s", "Step"},
                                {"forward_seconds", "s", "Forward"},
                                {"backward_seconds", "s", "Backward and update"},
                                {"samples_per_second", "", "Samples per second"},
                                {"max_abs_error", "", "Largest error"}};
    if (m_plan.racesFbgemm)
        columns.insert(columns.end(), {{"speedup_vs_fbgemm", "×", "Against FBGEMM"},
                                       {"speedup_without_dispatch", "×", "Without its dispatch"},
                                       {"fbgemm_dispatch_seconds", "s", "FBGEMM's dispatch"},
                                       {"fbgemm_threads", "", "FBGEMM's threads"},
                                       {"fbgemm_handicap", "", "FBGEMM's update"}});
    m_job.table("configurations", "Results", columns);
    m_job.table("comparison", "Comparison",
                {{"configuration", "", "Configuration"},
                 {"kernel", "", "Kernel"},
                 {"median_seconds", "s", "Step"},
                 {"forward_seconds", "s", "Forward"},
                 {"backward_seconds", "s", "Backward and update"},
                 {"fastest_seconds", "s", "Fastest run"},
                 {"slowest_seconds", "s", "Slowest run"},
                 {"max_abs_error", "", "Largest error"},
                 {"label", "", "Case"}});
    m_job.chart({.id = "step_parts",
                 .kind = "stacked",
                 .title = "Time of a training step",
                 .table = "comparison",
                 .x = "label",
                 .y = {"forward_seconds", "backward_seconds"},
                 .options = {{"horizontal", true}}});

    m_log.startTable({{"median_seconds", "s", "Step"}});
    m_job.chart({"run_time", "line", "Time per run", "runs", "run", {"median_seconds"}, "configuration"});
}

void TrainingReporter::describeRival(const FbgemmTrainer::Library& library)
{
    m_job.environment("fbgemm_version", library.version);
    m_job.environment("fbgemm_instruction_set", library.instructionSet);
    m_rivalIsFair = library.instructionSet != "scalar";
    if (!m_rivalIsFair)
        m_job.warn(
            "FBGEMM generates no vector code here, so its times are shown but no speed-up is claimed.");
    else if (library.instructionSet == "unknown")
        m_job.warn(fmt::format(
            "fbgemm_gpu {} does not say which instruction set it uses, so it may be running scalar code.",
            library.version));
}

void TrainingReporter::addRun(const TrainingMeasurement& measurement, int run, double seconds)
{
    m_log.printLine(fmt::format("Iteration {}: {}", run, resultLine(measurement, seconds)));
    m_log.addRun(labelOf(measurement), run, {seconds});
}

void TrainingReporter::addMeasurement(const TrainingMeasurement& measurement)
{
    m_measurements.push_back(measurement);
    const std::string label = labelOf(measurement);
    const Configuration& configuration = measurement.configuration;
    const TrainingStanding& ours = measurement.ours;
    m_log.printLine("Median of all iterations: " + resultLine(measurement, ours.median));

    std::vector<Json> cells{label,
                            nameOf(configuration.precision),
                            nameOf(measurement.optimizer),
                            configuration.batchSize,
                            configuration.meanBagSize(),
                            configuration.threads,
                            ours.median,
                            ours.parts.forward,
                            ours.parts.backward,
                            measurement.samplesPerSecond(),
                            ours.rows.maxAbsError};
    if (measurement.rival)
        cells.insert(cells.end(), {m_rivalIsFair ? Json(measurement.speedup()) : Json(),
                                   m_rivalIsFair && measurement.speedupWithoutDispatch() > 0
                                       ? Json(measurement.speedupWithoutDispatch())
                                       : Json(),
                                   measurement.dispatchSeconds, measurement.rivalThreads,
                                   handicapText(measurement.rivalHandicap())});
    m_job.row("configurations", std::move(cells));

    addStanding(label, "tensorbench", ours);
    if (!ours.output.withinRounding)
        m_job.failCheck(unexplainedDifference(label, "the output", ours.output));
    if (!ours.rows.withinRounding)
        m_job.failCheck(unexplainedDifference(label, "the update", ours.rows));
    if (measurement.rival) {
        addStanding(label, "fbgemm", *measurement.rival);
        if (!measurement.rival->rows.withinRounding)
            m_job.warn(unexplainedDifference(label, "FBGEMM's update", measurement.rival->rows));
    }
}

void TrainingReporter::addStanding(const std::string& label, const std::string& name,
                                   const TrainingStanding& standing) const
{
    m_job.row("comparison", {label, name, standing.median, standing.parts.forward, standing.parts.backward,
                             standing.fastest, standing.slowest, standing.rows.maxAbsError,
                             m_plan.racesFbgemm ? fmt::format("{}: {}", label, name) : label});
}

void TrainingReporter::conclude() const
{
    const TrainingMeasurement best =
        std::ranges::max(m_measurements, {}, &TrainingMeasurement::samplesPerSecond);
    const TrainingStanding& ours = best.ours;
    double largestError = 0;
    for (const TrainingMeasurement& measurement : m_measurements)
        largestError = std::max(largestError, measurement.ours.rows.maxAbsError);
    m_job.summary("configuration", labelOf(best));
    m_job.summary("optimizer", nameOf(best.optimizer));
    m_job.summary("output_dtype", m_experiment.outputName);
    m_job.summary("table_bytes", m_experiment.layout(best.configuration.precision).bytes);
    m_job.summary("optimizer_state_bytes", optimizerStateBytes(m_experiment.shapes, best.optimizer));
    m_job.summary("max_abs_error", largestError);
    m_job.summary("seconds_per_batch", ours.mean);
    m_job.summary("bandwidth_gbps", bandwidthOf(best, ours.mean));
    m_job.headline({"median_seconds", "s", "Median time per step"}, ours.median);
    m_job.headline({"forward_seconds", "s", "Forward"}, ours.parts.forward);
    m_job.headline({"backward_seconds", "s", "Backward and update"}, ours.parts.backward);
    m_job.headline({"samples_per_second", "", "Samples per second"}, best.samplesPerSecond());
    warnOfSkewedTimes();

    const std::string subject = m_measurements.size() > 1
                                    ? fmt::format("The best of {} configurations is {}. Its training step",
                                                  m_measurements.size(), labelOf(best))
                                    : fmt::format("A training step ({})", labelOf(best));
    std::string answer =
        fmt::format("{} on a batch of {:.0f} takes {} on cpu, with fp32 outputs and gradients: "
                    "{} forward, and {} backward with the update.",
                    subject, best.configuration.samples, formatSeconds(ours.median),
                    formatSeconds(ours.parts.forward), formatSeconds(ours.parts.backward));
    if (m_plan.racesFbgemm)
        answer += concludeRace(best);
    m_job.answer(answer);
}

void TrainingReporter::warnOfSkewedTimes() const
{
    std::vector<MeanAndMedian> times;
    times.reserve(m_measurements.size());
    for (const TrainingMeasurement& measurement : m_measurements) {
        MeanAndMedian worse{labelOf(measurement), measurement.ours.mean, measurement.ours.median};
        if (const auto& rival = measurement.rival)
            worse = std::ranges::max(worse, MeanAndMedian{worse.label, rival->mean, rival->median, "FBGEMM"},
                                     {}, &MeanAndMedian::skew);
        times.push_back(std::move(worse));
    }
    if (const auto warning = skewWarning(m_experiment, times))
        m_job.warn(*warning + " The headline figures use the median; seconds_per_batch uses the mean.");
}

std::string TrainingReporter::concludeRace(const TrainingMeasurement& best) const
{
    m_job.summary("fbgemm_dispatch_seconds", best.dispatchSeconds);
    if (!m_rivalIsFair) {
        m_job.summary("speedup_vs_fbgemm", nullptr);
        m_job.summary("speedup_without_dispatch", nullptr);
        return "";
    }
    // The large ratios against a handicapped rival would swamp the others, so they count only if there are no
    // others.
    std::vector<TrainingMeasurement> counted;
    std::set<std::string> handicaps;
    for (const TrainingMeasurement& measurement : m_measurements) {
        if (measurement.rivalHandicap() == FbgemmHandicap::None)
            counted.push_back(measurement);
        else
            handicaps.insert(handicapText(measurement.rivalHandicap()));
    }
    const bool allAreHandicapped = counted.empty();
    if (allAreHandicapped)
        counted = m_measurements;
    const auto averageOf = [&](auto ratio) {
        std::vector<double> ratios(counted.size());
        std::ranges::transform(counted, ratios.begin(), ratio);
        return *geometricMean(ratios);
    };
    const double speedup = averageOf(&TrainingMeasurement::speedup);
    const double withoutDispatch = averageOf(&TrainingMeasurement::speedupWithoutDispatch);
    m_job.headline(
        {"speedup_vs_fbgemm", "×", allAreHandicapped ? "Against FBGEMM's slow path" : "Against FBGEMM"},
        speedup);
    // On a busy machine, the dispatch alone can be timed as longer than a whole step.
    m_job.summary("speedup_without_dispatch", withoutDispatch > 0 ? Json(withoutDispatch) : Json());

    std::string sentences =
        fmt::format(" {} {:.2f}× the speed of FBGEMM's operator",
                    m_measurements.size() > 1 ? "On average they reach" : "That is", speedup);
    if (withoutDispatch > 0)
        sentences += fmt::format(", or {:.2f}× without the time that it spends in Python and dispatch",
                                 withoutDispatch);
    sentences += ".";
    if (std::ranges::any_of(counted,
                            [](const auto& each) { return each.rivalThreads < each.configuration.threads; }))
        sentences += " It ran on one thread where that was faster.";
    if (!handicaps.empty())
        sentences +=
            fmt::format(" Its update {}, {}.", fmt::join(handicaps, " and "),
                        counted.size() < m_measurements.size() ? "so those cases are left out of the average"
                                                               : "which raises the ratio");
    return sentences;
}

std::string TrainingReporter::labelOf(const TrainingMeasurement& measurement) const
{
    return fmt::format("{}, {}", configurationLabel(m_experiment, measurement.configuration),
                       nameOf(measurement.optimizer));
}

double TrainingReporter::bandwidthOf(const TrainingMeasurement& measurement, double seconds) const
{
    return gigabytesPerSecond(passesPerStep * m_experiment.bytesPerBatch(measurement.configuration), seconds);
}

std::string TrainingReporter::resultLine(const TrainingMeasurement& measurement, double seconds) const
{
    const Configuration& configuration = measurement.configuration;
    return fmt::format("{} {} ForwardBackward, B: {:.0f}, T: {}, L: {:g}, BW: {: .2f} GB/s, Time: {:.0f}us",
                       nameOf(configuration.precision), nameOf(measurement.optimizer), configuration.samples,
                       m_experiment.shapes.size(), configuration.meanBagSize(),
                       bandwidthOf(measurement, seconds), seconds * 1e6);
}

} // namespace tensorbench::embedding
