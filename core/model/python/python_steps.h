// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/trace/depth.h"
#include "core/memory/trial.h"
#include "core/model/python/python_process.h"

namespace tensorbench::models {

/// Traces and measures training steps through python/tensorbench/engine/memory.py.
class PythonSteps {
public:
    /// `config` is what the source's build() gets for these settings.
    using ConfigFor = std::function<Json(const memory::Settings&)>;

    /// A script that uses torch.distributed is traced as the first of `ranks`.
    PythonSteps(PythonLaunch launch, ConfigFor config, std::uint64_t seed, std::int64_t ranks);

    /// Takes what the source's describe() tells of a library's model.
    void describe(const Json& description);

    memory::Trace dryRun(const memory::Settings& settings, std::int64_t batch, const memory::Target& target);
    memory::Trial measure(const memory::Settings& settings, std::int64_t batch, const memory::Target& target,
                          const std::vector<std::int64_t>& tokens);
    const memory::StepFacts& facts() const { return m_facts; }
    /// The process that serves all dry runs. It starts on first use.
    PythonProcess& tracer();

private:
    Json traceRequest(const memory::Settings& settings, std::int64_t batch,
                      const memory::Target& target) const;
    /// The engine may answer `upcoming` at the same time, and keep the answer for when it is asked.
    memory::Trace trace(Json request, Json upcoming = {});
    Json run(PythonProcess& process, const std::string& method, Json request, Json upcoming = {});
    PythonLaunch launch(bool withGpu) const;

    PythonLaunch m_launch;
    ConfigFor m_config;
    std::uint64_t m_seed;
    std::int64_t m_ranks;
    std::optional<memory::Repetition> m_repetition;
    std::int64_t m_fewestLayers = 0; ///< That stand for all of the repetition's.
    std::string m_cutFault;          ///< Why repeating layers cannot be left out, until that is logged.
    std::optional<PythonProcess> m_tracer, m_runner;
    memory::StepFacts m_facts;
    std::int64_t m_surveyedBatch = 0; ///< The largest size whose batches were surveyed.
};

} // namespace tensorbench::models
