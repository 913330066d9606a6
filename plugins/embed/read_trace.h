// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/experiment.h"

#include <tensorbench/plugin.h>

namespace tensorbench::embedding {

/// Reads --trace into an experiment whose shapes are not yet capped. It fits the batch sizes to the trace,
/// names unnamed tables after its features, and warns wherever the replay differs from the file.
void readTrace(const Job& job, Experiment& experiment, std::int64_t rowCap);

} // namespace tensorbench::embedding
