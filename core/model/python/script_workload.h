// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/workload.h"
#include "core/model/python/probe.h"

namespace tensorbench::memory {

/// A user's model script, run by python/tensorbench/engine/memory.py.
class ScriptWorkload : public Workload {
public:
    struct Options {
        scripts::ProbeOptions probe;
        Json config = Json::object();         ///< For build(), less `seq` and `grad_checkpoint`.
        std::vector<std::string> overrides{}; ///< These have the last word, also over those two.
        std::vector<std::int64_t> tokens{};   ///< Repeated to fill the batches of a language model.
        std::int64_t seed = 0;
    };

    explicit ScriptWorkload(Options options) : m_options(std::move(options)) {}

    Trace dryRun(const Settings& settings, std::int64_t batch, const Target& target) override;
    Trial measure(const Settings& settings, std::int64_t batch, const Target& target) override;
    bool isScript() const override { return true; }
    bool samplesAreTokens() const override { return m_samplesAreTokens; }
    std::int64_t positions() const override;

private:
    Json requestFor(const Settings& settings, std::int64_t batch, const Target& target) const;
    scripts::ProbeOptions probeOptions(bool withGpu) const;

    Options m_options;
    std::optional<scripts::Probe> m_tracer; ///< Serves all dry runs.
    std::optional<scripts::Probe> m_runner;
    bool m_samplesAreTokens = false;
};

} // namespace tensorbench::memory
