// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/trial.h"
#include "core/model/run_context.h"

namespace tensorbench::memory {

/// Runs measureSteps() in the program of trial_main.cpp. `details` adds to the trialRequest().
Trial measureInProcess(const Settings& settings, std::int64_t batch, const Target& target,
                       const Json& details, const RunContext& context);

/// A GPU of this machine. The default limit is all that is free on it. A child process asks, since a CUDA
/// context in this one would take memory from the trials.
Target localGpuTarget(const RunContext& context, const std::string& device,
                      std::optional<std::int64_t> limit);

} // namespace tensorbench::memory
