// SPDX-License-Identifier: GPL-3.0-or-later
// batch-trial: answers one line of JSON with another, and ends. Each real trial of a native model runs in
// one.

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

/// LibTorch tells a card's name and capability only through CUDA's headers, so the driver is asked.
void addDriverFacts(Json& card, int index)
{
    void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver)
        return;
    const auto getDevice = reinterpret_cast<int (*)(int*, int)>(dlsym(driver, "cuDeviceGet"));
    const auto getName = reinterpret_cast<int (*)(char*, int, int)>(dlsym(driver, "cuDeviceGetName"));
    const auto getAttribute =
        reinterpret_cast<int (*)(int*, int, int)>(dlsym(driver, "cuDeviceGetAttribute"));
    int device = 0;
    if (!getDevice || !getName || !getAttribute || getDevice(&device, index) != 0)
        return;
    if (std::array<char, 256> name{}; getName(name.data(), name.size() - 1, device) == 0)
        card["name"] = name.data();
    constexpr int capabilityMajor = 75, capabilityMinor = 76;
    int major = 0, minor = 0;
    if (getAttribute(&major, capabilityMajor, device) == 0 &&
        getAttribute(&minor, capabilityMinor, device) == 0)
        card["capability"] = major + minor / 10.0;
}

Json describeGpu(const c10::Device& device)
{
    at::ones({1}, device); // Creates the context, whose memory then shows as used.
    const auto [free, total] = at::accelerator::getMemoryInfo(device.index());
    Json card{{"name", "GPU"}, {"capability", 8.0}, {"free_bytes", free}, {"total_bytes", total}};
    addDriverFacts(card, device.index());
    return card;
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
