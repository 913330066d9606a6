// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/python/python_process.h"

#include <string>

// The Python engine may run the user's own PyTorch, so its build decides what --device means there.
namespace tensorbench::models {

/// The device to name to the engine. Warns, or throws BadInput, as chooseGpu() does.
std::string choosePythonDevice(PythonProcess& process, const std::string& value, const RunContext& context);

/// For a model that is on the CPU after opening. `device` is what choosePythonDevice() gave. This is a step
/// of its own because asking starts CUDA, and a script may first want to set CUDA's variables.
void warnIfCudaDidNotStart(PythonProcess& process, const std::string& device, const RunContext& context);

} // namespace tensorbench::models
