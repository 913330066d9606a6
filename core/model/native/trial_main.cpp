// SPDX-License-Identifier: GPL-3.0-or-later
// batch-trial: answers one line of JSON with another, and ends. Each real trial of a native model runs in
// one.

#include "core/base/cuda_driver.h"
#include "core/base/json_text.h"
#include "core/model/native/builtin_steps.h"

#include <ATen/ATen.h>
#include <ATen/DeviceAccelerator.h>
#include <ATen/Parallel.h>

#include <dlfcn.h>
#include <sys/prctl.h>

#include <csignal>
#include <fstream>
#include <iostream>

namespace tensorbench::memory {
namespace {

Json describeGpu(const c10::Device& device)
{
    if (!at::hasCUDA() || device.index() >= at::detail::getCUDAHooks().deviceCount())
        return Json::object();
    // The context grows as cuBLAS and the kernels are loaded, so it is measured after some typical work.
    const at::Tensor x = at::ones({1, 2, 64, 64}, at::device(device).dtype(at::kHalf)).requires_grad_();
    at::scaled_dot_product_attention(x, x, x.matmul(x)).sum().backward();
    const auto [free, total] = at::accelerator::getMemoryInfo(device.index());
    const auto reserved = at::accelerator::getDeviceStats(device.index()).reserved_bytes.front().current;
    const GpuModel gpu = gpuModel(device.index());
    return {{"name", gpu.name},
            {"capability", gpu.major + gpu.minor / 10.0},
            {"free_bytes", free + reserved},
            {"total_bytes", total}};
}

Json answerRequest(const std::string& line)
{
    try {
        const Json request = parseJson(line).value();
        const c10::Device device(request.at("device").get<std::string>());
        // Loading this is what registers the GPU's operators.
        if (device.is_cuda() && !dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_GLOBAL))
            return {{"error", dlerror()}};
        if (request.contains("describe"))
            return describeGpu(device);
        at::set_num_threads(request.at("threads"));
        return measureSteps(parseModelConfig(request.at("config"), "The trial's config"), request);
    } catch (const c10::Error& error) {
        return {{"error", error.what_without_backtrace()}};
    } catch (const std::exception& error) {
        return {{"error", error.what()}};
    }
}

} // namespace
} // namespace tensorbench::memory

int main() // NOLINT(bugprone-exception-escape): the caller reports a process that ends without a reply.
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // If memory runs out all the same, the system should kill this process and no other.
    std::ofstream("/proc/self/oom_score_adj") << 1000;
    std::string line;
    std::getline(std::cin, line);
    const tensorbench::Json reply = tensorbench::memory::answerRequest(line);
    std::cout << tensorbench::jsonText(reply) << '\n' << std::flush;
    // Destructors are slow here, and after a CUDA fault they can hang.
    std::_Exit(0);
}
