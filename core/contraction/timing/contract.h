// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/analysis.h"

#include <ATen/core/Tensor.h>

#include <functional>

namespace tensorbench::contraction {

/// Contracts every slice of a tree. The inputs are contiguous. A projected axis of the output has size 1.
/// `onProgress` is given the fraction done after each step, and may throw.
at::Tensor contract(const Tree& tree, const Analysis& analysis, const std::vector<at::Tensor>& inputs,
                    const std::function<void(double)>& onProgress);

/// The sum of `count` slices from number `first` on, in the shape of the whole result. The first sliced label
/// varies fastest. `onStep` may throw.
at::Tensor contractSlices(const Tree& tree, const Analysis& analysis, const std::vector<at::Tensor>& inputs,
                          std::int64_t first, std::int64_t count, const std::function<void()>& onStep);

/// torch.einsum has a letter for each index.
inline constexpr int mostEinsumLabels = 52;

/// The largest difference from torch.einsum in double precision, over that result's largest magnitude.
double errorAgainstEinsum(const Tree& tree, const std::vector<at::Tensor>& inputs, const at::Tensor& result);

} // namespace tensorbench::contraction
