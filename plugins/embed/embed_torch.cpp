// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/errors.h"
#include "core/base/gpus.h"
#include "core/model/native/device.h"
#include "plugins/embed/embed_tool.h"

namespace tensorbench::embedding {
namespace {

Platform choosePlatform(const Job& job)
{
    const bool compare = job.get<bool>("compare");
    if (const std::optional<GpuWish> wish = gpuWish(job)) {
        if (wish->isRequired && machineGpus().access == GpuAccess::NoGpu)
            badInput("There is no CUDA GPU number {} here, or no driver for it. Leave out --use-gpu and "
                     "--device to run on the CPU.",
                     wish->index);
        const c10::Device device =
            chooseDevice(wish->isRequired ? fmt::format("cuda:{}", wish->index) : "auto",
                         [&](const std::string& text) { job.warn(text); });
        if (device.is_cuda())
            return gpuPlatform(device.index(), compare).value();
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
