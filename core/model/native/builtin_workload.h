// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/workload.h"
#include "core/model/model_source.h"

namespace tensorbench::memory {

/// A built-in model. Dry runs happen in this process, and each real trial in the program of trial_main.cpp.
class BuiltInWorkload : public Workload {
public:
    struct Options {
        std::vector<std::int64_t> tokens{}; ///< Repeated to fill the batches. Without any, ids are random.
        int threads = 1;
        std::int64_t seed = 0;
    };

    /// The job gives the stop request, and takes what a trial prints.
    BuiltInWorkload(const Job& job, const ModelSource& model, Options options);

    Trace dryRun(const Settings& settings, std::int64_t batch, const Target& target) override;
    Trial measure(const Settings& settings, std::int64_t batch, const Target& target) override;
    bool isScript() const override { return false; }
    bool samplesAreTokens() const override { return true; }
    std::int64_t positions() const override { return m_config.positions; }

private:
    const Job& m_job;
    Json m_document;
    ModelConfig m_config;
    Options m_options;
};

/// A GPU of this machine. The default limit is all that is free on it. A child process asks, since a CUDA
/// context in this one would take memory from the trials.
Target localGpuTarget(const Job& job, const std::string& device, std::optional<std::int64_t> limit);

} // namespace tensorbench::memory
