// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// Compiles fused_lookup.h at run time with the NVRTC that LibTorch ships, and launches it.

#include "core/embedding/kernels/fused_lookup.h"

#include <functional>
#include <string>

namespace tensorbench::embedding {

/// Machine code (a cubin) for an architecture such as 90. Throws with the compiler's log.
std::string compileFusedKernel(WeightType type, int architecture);

/// Launches on the default stream, which is also LibTorch's. LibTorch must already use this GPU on the
/// calling thread, since the kernel is loaded into its context.
std::function<void(const FusedLookup&)> fusedKernelLauncher(WeightType type, int deviceIndex);

} // namespace tensorbench::embedding
