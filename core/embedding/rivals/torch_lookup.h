// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/lookup.h"

#include <ATen/core/Tensor.h>

namespace tensorbench::embedding {

enum class TorchRoute {
    Operators, ///< embedding_bag, or its quantised versions on a copy of the tables in their layout.
    Composed,  ///< Selecting, decoding and pooling in separate steps, where no such operator exists.
};

TorchRoute usualRoute(const Problem& problem, c10::Device device);
/// The size of the copy that the quantised operators need.
std::int64_t repackedBytes(const Layout& layout);

/// PyTorch's operators, one table at a time. Joining and converting their results is not timed. While the
/// lookup exists, PyTorch's threads are pinned as those of `team` are.
std::unique_ptr<Lookup> torchLookup(const Problem& problem, c10::Device device, TorchRoute route,
                                    const ThreadTeam* team = nullptr);

/// PyTorch has no operator with int8 output, so that stays fp32.
at::ScalarType scalarTypeOf(OutputType type);
/// A tensor over memory that it neither owns nor changes.
at::Tensor viewOf(const void* data, std::int64_t count, at::ScalarType type);
std::vector<float> floatsOf(const at::Tensor& tensor);
/// By the clock on a CPU, and between two events on a GPU.
double secondsOn(c10::Device device, const std::function<void()>& work);

} // namespace tensorbench::embedding
