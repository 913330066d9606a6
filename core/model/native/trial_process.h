// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/trial.h"
#include "core/model/run_context.h"

namespace tensorbench::memory {

/// Runs measureSteps() in the program of trial_main.cpp. `details` adds to the trialRequest().
Trial measureInProcess(const Settings& settings, std::int64_t batch, const Target& target,
                       const Json& details, const RunContext& context);

/// Has that program describe a GPU, for local_gpu.cpp.
Json describeGpuInProcess(const std::string& device, const RunContext& context);

} // namespace tensorbench::memory
