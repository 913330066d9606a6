// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/errors.h"
#include "plugins/embed/embed_tool.h"

namespace tensorbench::embedding {
namespace {

Platform choosePlatform(const Job& job)
{
    const bool compare = job.get<bool>("compare");
    if (const std::optional<GpuWish> wish = gpuWish(job)) {
        if (std::optional<Platform> gpu = gpuPlatform(wish->index, compare))
            return std::move(*gpu);
        if (wish->isRequired)
            badInput("There is no CUDA GPU number {} here, or no driver for it. Leave out --use-gpu and "
                     "--device to "
                     "run on the CPU.",
                     wish->index);
    }
    return compare ? comparingCpuPlatform(wantedInstructionSet(job)) : cpuPlatform(wantedInstructionSet(job));
}

void runWithTorch(Job& job)
{
    runTool(job, choosePlatform(job));
}

} // namespace
} // namespace tensorbench::embedding

TENSORBENCH_PLUGIN(tensorbench::embedding::runWithTorch)
