// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

namespace tensorbench::memory {

/// What the user can change about a training step, besides its batch size. The words are those of the flags.
struct Settings {
    std::int64_t seq = 256;
    /// fp32; bf16 or fp16 for the weights too; amp or amp-fp16 for autocast over fp32 weights.
    std::string precision = "fp32";
    std::string optimizer = "adamw";
    bool checkpointing = true;

    std::int64_t loraRank = 0; ///< Zero trains all weights.
    /// Without any, the adapter's, or all linear layers but the head.
    std::vector<std::string> loraTargets{};
    double loraDropout = 0;
    std::string quantize{};  ///< Empty, nf4, nf4-double or int8.
    bool upcasts = true;     ///< With quantisation, training makes the other weights fp32.
    std::string attention{}; ///< Empty for the model's default; sdpa, eager or flash.
    bool fusedLoss = false;
    std::string loop = "trainer"; ///< Or step, or inline.
    std::string phase = "train";  ///< Or eval, or generate.

    std::int64_t gpus = 1;
    std::string shard = "ddp"; ///< Or zero2, or fsdp.
    bool expandableSegments = false;

    bool trains() const { return phase == "train"; }
    bool autocasts() const { return precision.starts_with("amp"); }
    bool usesBf16() const { return precision == "amp" || precision == "bf16"; }
    bool shardsWeights() const { return gpus > 1 && shard == "fsdp"; }
    bool shardsOptimizer() const { return gpus > 1 && shard != "ddp"; }

    auto operator<=>(const Settings&) const = default;
};

} // namespace tensorbench::memory
