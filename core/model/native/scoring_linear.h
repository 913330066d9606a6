// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <ATen/core/Tensor.h>

namespace tensorbench {

/// at::linear without gradients. On AMD's processors with AVX2 and no AVX-512, where LibTorch's fp32 product
/// reaches two thirds of the peak, it uses a faster kernel. `bias` may be undefined.
at::Tensor scoringLinear(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias = {});

} // namespace tensorbench
