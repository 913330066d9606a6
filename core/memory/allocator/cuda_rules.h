// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// Reads python/tensorbench/engine/cuda_rules.json, which the Python engine reads too.
//
// attention      The fused kernels in PyTorch 2.14's order of preference (sdp_utils.cpp). The first that
//                accepts the card, type, head size, dropout and mask runs, and otherwise the math kernel.
//                `grouped_since` is the first PyTorch in which it accepts grouped keys and values.
// autocast       The operator lists of ATen/autocast_mode.h.
// out_of_memory  Parts of error messages, in lower case. cuBLAS and cuDNN allocate outside PyTorch and can
//                fail in any way on a full card, so `near_limit` errors count once a trial has reserved
//                `near_fraction` of its limit.

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace tensorbench::memory {

/// Attention without a mask.
struct AttentionCall {
    double capability = 0;
    std::array<int, 2> torchVersion{};
    std::string type{}; ///< "float32", "float16" or "bfloat16".
    std::int64_t headSize = 0;
    bool isGrouped = false;
    double dropout = 0;
};

struct FusedAttention {
    std::string kernel; ///< "cudnn", "flash" or "efficient".
    /// The backward pass sums the queries' gradient in float32, in tiles of this many rows and columns.
    std::int64_t rowMultiple = 1, columnMultiple = 1;
};

/// Empty where the math kernel runs.
std::optional<FusedAttention> fusedAttentionFor(const AttentionCall& call);

/// The lowest compute capability at which the same kernels run, so that cards can share a trace.
double lowestAlikeCapability(double capability);

/// Whether CUDA's autocast runs an operator, such as "pow.Tensor_Scalar", in float32.
bool autocastsToFloat32(const std::string& name);

/// The note for a trial that this error ended for lack of memory, or nothing if the error is a fault.
/// `fullness` is the share of a GPU's limit that the trial had reserved.
std::optional<std::string> lackOfMemory(const std::string& error, double fullness = 0);

} // namespace tensorbench::memory
