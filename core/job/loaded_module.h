// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/manifest.h"

namespace tensorbench {

using ToolEntry = void (*)(const char* parameters, const TensorbenchHost* host);

/// Loads a module for the rest of the process's life, since LibTorch cannot be unloaded.
/// Throws BadInput for one that is missing, broken or made for a later interface.
ToolEntry loadModule(const Manifest& tool, const Module& module);

} // namespace tensorbench
