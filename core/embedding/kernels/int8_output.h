// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// FBGEMM's pooled int8 output. Each table's part of an output row holds its codes, then an fp32 scale and an
// fp32 bias, which span that bag's own minimum and maximum.

#include "core/embedding/kernels/kernel.h"

#include <span>

namespace tensorbench::embedding {

/// Runs the kernel with fp32 output, a few bags at a time, and quantises that into the task's output.
bool poolToInt8(Kernel kernel, const KernelTask& task);

void decodeInt8Output(const std::uint8_t* output, std::span<float> values);

} // namespace tensorbench::embedding
