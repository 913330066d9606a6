// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <ATen/core/Tensor.h>

#include <functional>

namespace tensorbench {

using LayerFunction = std::function<at::Tensor(const at::Tensor&)>;

/// Runs `layer` keeping only its input, and runs it again, with the same random numbers, in the backward
/// pass. The gradients of its parameters arrive through backward(), not through autograd::grad().
at::Tensor runCheckpointed(const LayerFunction& layer, const at::Tensor& input);

} // namespace tensorbench
