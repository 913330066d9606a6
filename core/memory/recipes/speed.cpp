// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/recipes/speed.h"

#include <algorithm>

namespace tensorbench::memory {

double estimateSeconds(const Work& work, const Peaks& card)
{
    // The shares of the published peaks that good kernels reach.
    constexpr double inProducts = 0.8, inAttention = 0.6, inMemory = 0.85, inLink = 0.7;
    constexpr double secondsPerLaunch = 12e-6;
    const double products =
        work.halfFlops / card.halfFlops + work.singleFlops / card.fp32Flops + work.tf32Flops / card.tf32Flops;
    const double kernels = products / inProducts + work.attentionFlops / card.halfFlops / inAttention +
                           work.bytes / card.memoryBytesPerSecond / inMemory;
    const double computing = std::max(kernels, work.operations * secondsPerLaunch);
    const double sending = work.linkBytes > 0 ? work.linkBytes / card.linkBytesPerSecond / inLink : 0;
    // Traffic can hide behind the backward pass, which is two thirds of a step.
    return computing / 3 + std::max(computing * 2 / 3, sending);
}

} // namespace tensorbench::memory
