// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/python/python_device.h"

#include "core/base/gpu_choice.h"
#include "core/base/text.h"

namespace tensorbench::models {
namespace {

TorchBuild torchBuildOf(PythonProcess& process)
{
    return readTorchBuild(process.call("gpus.torch_folder").get<std::string>());
}

bool findsGpu(PythonProcess& process)
{
    return process.call("gpus.finds_gpu").get<bool>();
}

} // namespace

std::string choosePythonDevice(PythonProcess& process, const std::string& value, const RunContext& context)
{
    std::string name = replaceAll(lowerCase(trimmed(value)), "gpu", "cuda");
    // The engine judges other makers' devices itself.
    if ((name != "auto" && !name.starts_with("cuda")) || machineGpus().access == GpuAccess::NoGpu)
        return name;
    const MachineGpus& gpus = machineGpus();
    const TorchBuild build = torchBuildOf(process);
    const BuildFit fit = fitOf(build, {}, gpus.cudaVersion);
    // It may be a build for ROCm, or be started with a driver's library that this process does not see.
    if ((gpus.access != GpuAccess::Open || fit != BuildFit::Fits) && findsGpu(process))
        return name;

    const DeviceRequest request(name);
    const DeviceChoice choice = chooseGpu(request, build);
    if (choice.warning.empty())
        return name;
    if (choice.gpu && !findsGpu(process)) {
        context.warn(explainFailedStart(request, build));
        return "cpu";
    }
    context.warn(choice.warning);
    return choice.gpu ? "cuda:" + std::to_string(*choice.gpu) : "cpu";
}

void warnIfCudaDidNotStart(PythonProcess& process, const std::string& device, const RunContext& context)
{
    if (device == "auto" && machineGpus().access == GpuAccess::Open &&
        process.call("gpus.failed_to_start").get<bool>())
        context.warn(explainFailedStart(DeviceRequest(device), torchBuildOf(process)));
}

} // namespace tensorbench::models
