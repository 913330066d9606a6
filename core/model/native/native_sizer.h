// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/sizer.h"

namespace tensorbench::models {

Traits nativeTraits(const ModelConfig& config);

/// Loads LibTorch and the tracer's module. Where that fails, it gives the cause and the remedy.
std::optional<std::string> whyNoNativeEngine();

// These throw BadInput where there is no native engine.
std::unique_ptr<Sizer> openNativeSizer(const ModelSource& source, const ModelOptions& options);
/// A rough time for a trace's work on this CPU.
double secondsOnCpu(const memory::Trace& trace, const std::string& precision, int threads);

} // namespace tensorbench::models
