// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/embed/run_log.h"

#include "core/base/errors.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace tensorbench::embedding {

RunLog::RunLog(const Job& job, const Experiment& experiment, std::size_t measurementCount)
    : m_job(job), m_experiment(experiment), m_measurementCount(measurementCount)
{
}

void RunLog::open()
{
    if (const auto path = m_job.find<std::string>("output")) {
        std::error_code reportedOnOpening;
        std::filesystem::create_directories(std::filesystem::path(*path).parent_path(), reportedOnOpening);
        m_file.open(*path);
        if (!m_file)
            badInput("Cannot write the log {}. Choose another place in --output.", *path);
    }
}

void RunLog::startTable(std::vector<Column> figures) const
{
    figures.insert(figures.begin(),
                   {{"configuration", "", "Configuration"}, {"run", "", "Run"}, {"warmup", "", "Warm-up"}});
    m_job.table("runs", "Runs", figures);
}

void RunLog::printLine(const std::string& line)
{
    m_job.print(line + "\n");
    if (m_file.is_open() && !(m_file << line << '\n' << std::flush))
        runFailed("Cannot write the log {}. Is the disk full?", m_job.get<std::string>("output"));
}

void RunLog::addRun(const std::string& label, int run, const std::vector<double>& figures)
{
    const int runs = m_experiment.warmupRuns + m_experiment.testRuns;
    std::vector<Json> cells{label, run, run < m_experiment.warmupRuns};
    cells.insert(cells.end(), figures.begin(), figures.end());
    m_job.row("runs", std::move(cells));
    m_job.progress(std::min(1.0, ++m_runsDone / (runs * static_cast<double>(m_measurementCount))),
                   fmt::format("{}: run {} of {}", label, run + 1, runs));
}

} // namespace tensorbench::embedding
