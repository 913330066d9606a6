// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/training/fbgemm_trainer.h"
#include "core/embedding/training/training_plan.h"
#include "core/embedding/training/training_race.h"
#include "plugins/embed/run_log.h"

namespace tensorbench::embedding {

struct TrainingMeasurement {
    Configuration configuration;
    Optimizer optimizer = Optimizer::Sgd;
    TrainingStanding ours{};
    std::optional<TrainingStanding> rival{};
    double dispatchSeconds = 0; ///< The rival's.
    int rivalThreads = 0;

    double samplesPerSecond() const { return configuration.samples / ours.median; }
    double speedup() const { return rival->median / ours.median; }
    double speedupWithoutDispatch() const
    {
        return std::max(0.0, rival->median - dispatchSeconds) / ours.median;
    }
    FbgemmHandicap rivalHandicap() const { return fbgemmHandicap(configuration.precision, optimizer); }
};

/// Turns the results of training into the report.
class TrainingReporter {
public:
    TrainingReporter(const Job& job, const Experiment& experiment, const TrainingPlan& plan);

    /// Opens the log, and declares the tables and charts that fill as results come.
    void begin();
    void describeRival(const FbgemmTrainer::Library& library);
    void addRun(const TrainingMeasurement& measurement, int run, double seconds);
    void addMeasurement(const TrainingMeasurement& measurement);
    void conclude() const;

private:
    std::string labelOf(const TrainingMeasurement& measurement) const;
    double bandwidthOf(const TrainingMeasurement& measurement, double seconds) const;
    std::string resultLine(const TrainingMeasurement& measurement, double seconds) const;
    void addStanding(const std::string& label, const std::string& name,
                     const TrainingStanding& standing) const;
    void warnOfSkewedTimes() const;
    /// Sends the summary of the race, and returns it as sentences.
    std::string concludeRace(const TrainingMeasurement& best) const;

    const Job& m_job;
    const Experiment& m_experiment;
    const TrainingPlan& m_plan;
    RunLog m_log;
    std::vector<TrainingMeasurement> m_measurements;
    bool m_rivalIsFair = false;
};

} // namespace tensorbench::embedding
