// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/trial.h"
#include "core/model/python/python_process.h"

namespace tensorbench::models {

/// Traces and measures training steps through python/tensorbench/engine/memory.py.
class PythonSteps {
public:
    /// `config` is what the source's build() gets for these settings.
    using ConfigFor = std::function<Json(const memory::Settings&)>;

    PythonSteps(PythonLaunch launch, ConfigFor config, std::uint64_t seed);

    memory::Trace dryRun(const memory::Settings& settings, std::int64_t batch, const memory::Target& target);
    memory::Trial measure(const memory::Settings& settings, std::int64_t batch, const memory::Target& target,
                          const std::vector<std::int64_t>& tokens);
    const memory::StepFacts& facts() const { return m_facts; }
    /// The process that serves all dry runs. It starts on first use.
    PythonProcess& tracer();

private:
    Json run(PythonProcess& process, const std::string& method, Json request,
             const memory::Settings& settings);
    PythonLaunch launch(bool withGpu) const;

    PythonLaunch m_launch;
    ConfigFor m_config;
    std::uint64_t m_seed;
    std::optional<PythonProcess> m_tracer, m_runner;
    memory::StepFacts m_facts;
    std::int64_t m_surveyedBatch = 0; ///< The largest size whose batches were surveyed.
};

} // namespace tensorbench::models
