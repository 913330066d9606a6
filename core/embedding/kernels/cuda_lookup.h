// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/kernels/fused_lookup.h"
#include "core/embedding/lookup.h"

#include <c10/core/Device.h>

namespace tensorbench::embedding {

/// Throws if the kernel cannot be compiled or loaded for this GPU.
std::unique_ptr<Lookup> cudaLookup(const Problem& problem, c10::Device device);

/// cudaLookup() with a custom launcher, which lets the tests run the kernel's threads on the CPU.
std::unique_ptr<Lookup> fusedLookup(const Problem& problem, c10::Device device,
                                    std::function<void(const FusedLookup&)> launch);

} // namespace tensorbench::embedding
