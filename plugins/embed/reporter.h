// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/experiment.h"
#include "core/embedding/race.h"
#include "plugins/embed/run_log.h"

namespace tensorbench::embedding {

struct Measurement {
    Configuration configuration;
    double seconds = 0; ///< The mean, as FBGEMM reports it.
    double gigabytesPerSecond = 0;
    /// The members from here on are empty for FBGEMM's script.
    std::vector<Standing> standings{};
    std::vector<double> tableSeconds{};
    std::optional<double> cacheLineBytes{};

    const Standing* find(Role role) const;
    /// The median time of the competitor with this role, divided by ours.
    std::optional<double> timeRatio(Role role) const;
    /// Such a rival stays out of every mean.
    bool ranScalarCode(Role role) const;
    std::optional<double> maxAbsError() const;
    std::optional<double> medianSeconds() const;
    /// At the median time. FBGEMM's script gives only the mean, in whole microseconds, which may be 0.
    std::optional<double> samplesPerSecond() const;
};

/// Turns an experiment's results into the report, the same way for our kernels and for FBGEMM's script.
class Reporter {
public:
    Reporter(const Job& job, const Experiment& experiment);

    /// Opens the log, and declares the tables and charts that fill as results come.
    void begin(bool withStandings);
    void printLine(const std::string& line) { m_log.printLine(line); }
    void addRun(const Configuration& configuration, int run, double seconds, double bandwidth);
    void addMeasurement(const Measurement& measurement);
    void conclude(const std::string& device) const;

private:
    std::string labelOf(const Configuration& configuration) const;
    void declareSweepCharts(bool withStandings) const;
    void addStandings(const Measurement& measurement) const;
    void reportSpeed(const Measurement& best) const;
    void warnOfSkewedTimes() const;
    std::optional<double> meanTimeRatio(Role role) const;

    const Job& m_job;
    const Experiment& m_experiment;
    std::vector<Measurement> m_measurements;
    RunLog m_log;
};

} // namespace tensorbench::embedding
