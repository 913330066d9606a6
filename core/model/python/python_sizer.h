// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/sizer.h"

namespace tensorbench::models {

/// Traces and measures training steps through python/tensorbench/engine/memory.py.
std::unique_ptr<Sizer> openPythonSizer(const ModelSource& source, const ModelOptions& options);

} // namespace tensorbench::models
