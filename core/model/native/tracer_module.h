// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/trial.h"
#include "core/model/model_config.h"

namespace tensorbench::memory {

/// The part of native sizing that needs LibTorch. It is a module of its own, which is loaded on first use, so
/// that `batch` and `plan` also run without LibTorch. builtin_steps.h describes the last two functions.
struct TracerModule {
    static constexpr const char* file = "batch/native_tracer.so";
    static constexpr const char* entry = "tensorbenchTracerModule";

    void (*useThreads)(int count);
    /// Throws Untraceable or BadInput.
    Trace (*traceSteps)(const ModelConfig&, const Settings&, std::int64_t batch, const Target&);
    double (*expectedCpuSeconds)(const Trace&, const std::string& precision);
};

} // namespace tensorbench::memory
