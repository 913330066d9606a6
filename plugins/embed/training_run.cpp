// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/embed/training_run.h"

#include "core/base/units.h"
#include "core/embedding/names.h"
#include "core/embedding/training/fbgemm_trainer.h"
#include "core/embedding/training/training_sample.h"
#include "plugins/embed/cautions.h"
#include "plugins/embed/read_experiment.h"
#include "plugins/embed/read_training.h"
#include "plugins/embed/training_reporter.h"

#include <fmt/format.h>

namespace tensorbench::embedding {
namespace {

class TrainingRun {
public:
    TrainingRun(const Job& job, const Experiment& experiment, const TrainingPlan& plan)
        : m_job(job),
          m_experiment(experiment),
          m_plan(plan),
          m_reporter(job, experiment, plan),
          m_heartbeat([&job] { job.throwIfStopped(); })
    {
    }

    void run()
    {
        const std::optional<std::string> python =
            m_plan.racesFbgemm ? std::optional(fbgemmInterpreter(m_job)) : std::nullopt;
        m_job.environment("device", "cpu");
        m_job.estimate(roughSeconds());
        m_reporter.begin();
        if (python) {
            m_job.progress(-1, "Loading FBGEMM");
            m_rival.emplace(*python, m_experiment.pageSize, std::ranges::max(m_experiment.threadCounts) > 1,
                            m_heartbeat);
            m_reporter.describeRival(m_rival->library());
        }
        for (const WeightType precision : m_experiment.precisions) {
            for (const Optimizer optimizer : m_plan.optimizers)
                trainNewTables(precision, optimizer);
        }
        m_reporter.conclude();
    }

private:
    double roughSeconds() const
    {
        const double valueSeconds = m_plan.racesFbgemm ? 2e-9 : 0.4e-9;
        double seconds = 0;
        for (const WeightType precision : m_experiment.precisions)
            seconds += static_cast<double>(m_experiment.layout(precision).bytes) *
                       (m_plan.racesFbgemm ? 3e-9 : 1e-9);
        for (const Configuration& configuration : m_experiment.configurations()) {
            const double values =
                m_experiment.bytesPerBatch(configuration) * 8 / bitsOf(configuration.precision);
            seconds += (m_experiment.warmupRuns + m_experiment.testRuns + 1) *
                       m_experiment.batchesPerRun(configuration) *
                       (configuration.lookups() * 50e-9 + values * valueSeconds);
        }
        return seconds * static_cast<double>(m_plan.optimizers.size());
    }

    void trainNewTables(WeightType precision, Optimizer optimizer)
    {
        Layout layout = m_experiment.layout(precision);
        m_job.progress(-1, fmt::format("Filling {} of {} tables",
                                       formatBytes(static_cast<double>(layout.bytes)), nameOf(precision)));
        const Tables tables(std::move(layout), m_experiment.pageSize, m_experiment.seed, m_heartbeat);
        m_job.environment("huge_page_fraction", tables.memory().hugeFraction());
        m_job.environment("embedding_kernel", nameOf(wantedInstructionSet(m_job)));
        const TrainingProblem problem{
            {tables, m_experiment.pooling, OutputType::Fp32, m_experiment.distribution.weighted}, optimizer};

        std::vector<Configuration> configurations = m_experiment.configurations();
        std::erase_if(configurations, [&](const Configuration& each) { return each.precision != precision; });
        if (m_rival)
            shareWithRival(problem, m_experiment.requests(configurations.front())());
        for (const Configuration& configuration : configurations)
            measure(problem, configuration);
    }

    /// Only now are the rival's tables equal to ours, so that its forward pass can be checked against them.
    void shareWithRival(const TrainingProblem& problem, const Batch& batch)
    {
        m_rival->adopt(problem);
        const Agreement agreement =
            checkOutput(problem.lookup, batch, m_rival->lookUp(batch), Arithmetic::Float, m_heartbeat);
        if (!agreement.withinRounding)
            m_job.warn(unexplainedDifference(nameOf(problem.lookup.layout().format.type), "FBGEMM's output",
                                             agreement));
    }

    void measure(const TrainingProblem& problem, const Configuration& configuration)
    {
        ThreadTeam team(configuration.threads);
        NativeTrainer ours(problem, team, wantedInstructionSet(m_job), m_heartbeat);
        TrainingMeasurement measurement{configuration, problem.optimizer};
        if (m_rival)
            measurement.rivalThreads =
                m_rival->chooseThreads(configuration.threads, m_experiment.requests(configuration)());
        const RaceRules rules{m_experiment.warmupRuns, m_experiment.testRuns,
                              m_experiment.batchesPerRun(configuration), m_experiment.seed};
        const TrainingResult result = raceTrainers(
            problem, ours, m_rival ? &*m_rival : nullptr, m_experiment.requests(configuration), rules,
            [&](int run, double seconds) { m_reporter.addRun(measurement, run, seconds); }, m_heartbeat);

        if (!result.hasEvenBatches)
            m_job.warn(unevenBatchesWarning);
        measurement.ours = result.ours;
        measurement.rival = result.rival;
        if (m_rival)
            measurement.dispatchSeconds = m_rival->dispatchSeconds();
        m_reporter.addMeasurement(measurement);
        if (const auto path = m_job.find<std::string>("save_sample"))
            saveTrainingSample(*path, ours, problem.lookup, result.batch, result.gradient, m_heartbeat);
    }

    const Job& m_job;
    const Experiment& m_experiment;
    const TrainingPlan& m_plan;
    TrainingReporter m_reporter;
    Heartbeat m_heartbeat;
    std::optional<FbgemmTrainer> m_rival;
};

} // namespace

void runTraining(const Job& job, const Experiment& experiment, const TrainingPlan& plan)
{
    TrainingRun(job, experiment, plan).run();
}

} // namespace tensorbench::embedding
