// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/trial.h"
#include "core/model/model_config.h"

// The two training steps of a built-in model, in this process. Weights are random: their values take no part
// in what a step allocates.
namespace tensorbench::memory {

/// Runs them on the meta device, with the operators that the target would choose.
Trace traceSteps(const ModelConfig& config, const Settings& settings, std::int64_t batch,
                 const Target& target);

/// Runs them for real. Takes a trialRequest() with `seed` and `tokens`, and gives what trialOfReply() reads.
/// After a failure the process may hold leaked memory or a broken CUDA context, so it should end.
Json measureSteps(const ModelConfig& config, const Json& request);

/// A rough time for a trace's work on this CPU, from a brief measurement of its speed.
double expectedCpuSeconds(const Trace& trace, const std::string& precision);

} // namespace tensorbench::memory
