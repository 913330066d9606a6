// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/trace/trace.h"

#include <optional>

namespace tensorbench::memory {

/// A card's published peaks, without sparsity.
struct Peaks {
    double fp32Flops = 0;
    double tf32Flops = 0; ///< The same as fp32 on a card without TF32.
    double halfFlops = 0; ///< fp16 or bf16 on the tensor cores, accumulating in fp32.
    double memoryBytesPerSecond = 0;
    double linkBytesPerSecond = 0; ///< One way between two such cards, over NVLink or PCIe.
};

/// The memory that a batch must fit in: this machine's CPU or GPU, or a card that is only described.
struct Target {
    std::string name{};
    std::string device{}; ///< "cpu" or "cuda:0". Empty for a card that is not here.
    std::int64_t limit = 0;
    std::int64_t contextBytes = 0; ///< What CUDA takes of the limit before any tensor.
    std::int64_t cardBytes = 0;    ///< The whole memory of a GPU.
    std::int64_t freeBytes = 0;    ///< The most that a real trial can have here without swapping.
    double capability = 0;         ///< CUDA's compute capability.
    std::optional<Peaks> peaks{};  ///< Unknown for a CPU, and for a card that is not listed.

    bool isGpu() const { return device != "cpu"; }
    bool isHere() const { return !device.empty(); }
    bool lacksBf16() const { return isGpu() && capability < 8; }
    std::int64_t tensorLimit() const { return limit - contextBytes; }
};

/// This machine's CPU. The default limit is most of the free memory.
Target cpuTarget(std::optional<std::int64_t> limit);

struct Usage {
    std::int64_t allocated = 0; ///< The peak in tensors.
    std::int64_t reserved = 0;  ///< The peak that the allocator holds. On a CPU, the same.
    /// Kept free for what differs between real runs: the leftovers of quantising, and cuDNN's algorithms.
    std::int64_t spare = 0;

    std::int64_t needed() const { return reserved + spare; }
    bool fits(const Target& target) const { return needed() <= target.tensorLimit(); }
};

/// On a GPU, this replays the trace through the caching allocator, with cuBLAS's workspaces.
Usage usageOn(const Target& target, const Trace& trace);

} // namespace tensorbench::memory
