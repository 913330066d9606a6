// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/native/device.h"

#include "core/base/gpu_choice.h"
#include "core/base/machine.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <fmt/format.h>

#include <dlfcn.h>

namespace tensorbench {
namespace {

TorchBuild loadedTorchBuild()
{
    Dl_info library{};
    ::dladdr(reinterpret_cast<void*>(&at::get_num_threads), &library);
    return readTorchBuild(std::filesystem::path(library.dli_fname).parent_path().parent_path());
}

} // namespace

c10::Device chooseDevice(const std::string& name, const std::function<void(const std::string&)>& warn)
{
    const DeviceRequest request(name);
    const TorchBuild build = loadedTorchBuild();
    DeviceChoice choice = chooseGpu(request, build);
    if (choice.gpu && (!at::hasCUDA() || *choice.gpu >= at::detail::getCUDAHooks().deviceCount()))
        choice = {.warning = explainFailedStart(request, build)};
    if (warn && !choice.warning.empty())
        warn(choice.warning);
    return choice.gpu ? c10::Device(c10::kCUDA, static_cast<c10::DeviceIndex>(*choice.gpu)) : c10::kCPU;
}

int useThreads(std::optional<int> threads)
{
    // LibTorch's own default heeds OMP_NUM_THREADS, but not a container's limits.
    const int count = threads.value_or(std::min(at::get_num_threads(), usableProcessorCount()));
    at::set_num_threads(count);
    return count;
}

std::string describeDevice(c10::Device device)
{
    if (!device.is_cpu())
        return device.str();
    const int threads = at::get_num_threads();
    return fmt::format("cpu ({}, {} thread{})", processorName(), threads, threads == 1 ? "" : "s");
}

} // namespace tensorbench
