// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "plugins/batch/pasted_run.h"

namespace tensorbench::memory::pasted {

/// Python code that loads the model and makes Trainer's arguments.
std::string trainerProgram(const PastedRun& run);
/// Python code that loads the model and trains it in a plain loop.
std::string pytorchProgram(const PastedRun& run);

} // namespace tensorbench::memory::pasted
