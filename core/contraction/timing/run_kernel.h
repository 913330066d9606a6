// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/timing/kernel.h"

#include <ATen/core/Tensor.h>

namespace tensorbench::contraction {

/// Operands and the result are contiguous, in any shape. A copy has no second operand.
at::Tensor runKernel(const Kernel& kernel, const at::Tensor& first, const at::Tensor& second = {});

/// Waits for the work that was queued on a GPU.
void synchronize(c10::Device device);

} // namespace tensorbench::contraction
