// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/kernels/fused_lookup.h"
#include "core/embedding/lookup.h"

#include <c10/core/Device.h>

namespace tensorbench::embedding {

/// Tries an empty launch. The reason completes a sentence that ends in "because".
std::optional<std::string> whyNoFusedKernel(c10::Device device);
std::unique_ptr<Lookup> cudaLookup(const Problem& problem, c10::Device device);

/// cudaLookup() with another way to launch, by which the tests run all but the launch itself on the CPU.
std::unique_ptr<Lookup> fusedLookup(const Problem& problem, c10::Device device,
                                    std::function<void(const FusedLookup&)> launch);

} // namespace tensorbench::embedding
