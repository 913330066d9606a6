// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/native/device.h"

#include "core/base/errors.h"
#include "core/base/machine.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>

namespace tensorbench {

c10::Device chooseDevice(const std::string& name)
{
    const std::string choice = lowerCase(trimmed(name));
    if (choice == "cpu")
        return c10::kCPU;
    const std::int64_t gpus = at::hasCUDA() ? at::detail::getCUDAHooks().deviceCount() : 0;
    if (choice == "auto")
        return gpus > 0 ? c10::Device(c10::kCUDA, 0) : c10::Device(c10::kCPU);

    constexpr std::string_view numbered = "cuda:";
    std::int64_t index = choice == "cuda" || choice == "gpu" ? 0 : -1;
    if (choice.starts_with(numbered))
        index = parseInteger(choice.substr(numbered.size())).value_or(-1);
    if (index < 0)
        badInput("--device {} is not a device. Use auto, cpu, cuda or cuda:N.", name);
    if (index >= gpus)
        badInput("--device {}: this machine has {} usable CUDA GPU{}. Use --device auto or cpu.", name,
                 gpus == 0 ? "no" : std::to_string(gpus), gpus > 1 ? "s" : "");
    return {c10::kCUDA, static_cast<c10::DeviceIndex>(index)};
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
