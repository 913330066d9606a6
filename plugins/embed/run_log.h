// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/experiment.h"

#include <tensorbench/plugin.h>

#include <fstream>

namespace tensorbench::embedding {

/// Records the runs as they end: in the printed output, the log file, the table `runs` and the progress.
class RunLog {
public:
    /// The experiment's runs are repeated for each of so many measurements.
    RunLog(const Job& job, const Experiment& experiment, std::size_t measurementCount);

    /// Opens the log file, if one is asked for.
    void open();
    /// Declares the table, with these columns for each run's figures.
    void startTable(std::vector<Column> figures) const;
    /// Prints a line to standard output and to the log file.
    void printLine(const std::string& line);
    void addRun(const std::string& label, int run, const std::vector<double>& figures);

private:
    const Job& m_job;
    const Experiment& m_experiment;
    std::size_t m_measurementCount;
    std::ofstream m_file;
    int m_runsDone = 0;
};

} // namespace tensorbench::embedding
