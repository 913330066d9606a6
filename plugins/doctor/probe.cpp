// SPDX-License-Identifier: GPL-3.0-or-later
// The job of the check `kernel`: it launches kernels, and reports what the card's memory holds afterwards.

#include "core/base/cuda_driver.h"
#include "core/base/errors.h"
#include "core/model/native/builtin_steps.h"
#include "core/model/native/device.h"

#include <ATen/ATen.h>
#include <ATen/DeviceAccelerator.h>
#include <fmt/ranges.h>

#include <unistd.h>

#include <array>
#include <span>

namespace tensorbench::doctor {
namespace {

/// Small whole numbers make every sum exact, in whatever order the device adds them.
void multiplyMatrices(const Job& job, c10::Device device)
{
    constexpr std::int64_t size = 96;
    const at::Tensor matrix =
        at::arange(size * size, at::device(device).dtype(at::kFloat)).remainder(7).sub(3).view({size, size});
    const at::Tensor product = matrix.mm(matrix);
    const at::Tensor onHost = product.cpu();
    const auto entry = [](std::int64_t row, std::int64_t column) { return (row * size + column) % 7 - 3; };
    std::int64_t wrong = 0;
    for (std::int64_t index = 0; index < size * size; ++index) {
        std::int64_t sum = 0;
        for (std::int64_t inner = 0; inner < size; ++inner)
            sum += entry(index / size, inner) * entry(inner, index % size);
        wrong += onHost.const_data_ptr<float>()[index] == static_cast<float>(sum) ? 0 : 1;
    }
    job.environment("device", product.device().str());
    job.summary("values", size * size);
    job.summary("wrong_values", wrong);
}

/// CUDA loads a kernel when it is first used, so only training shows how large the context gets.
bool train(const Job& job, c10::Device device)
{
    const ModelConfig config = parseModelConfig(job.parameters().at("config"), "The check's config");
    const memory::Target target{.device = device.str(), .limit = std::int64_t{1} << 30};
    for (const std::string& precision : job.get<std::vector<std::string>>("precisions")) {
        job.progress(-1, "Training in " + precision);
        const memory::Settings settings{.seq = job.get<std::int64_t>("seq"), .precision = precision};
        Json request = memory::trialRequest(settings, 2, target);
        request.update({{"seed", 0}, {"tokens", Json::array()}});
        if (memory::measureSteps(config, request).contains("failure"))
            return false;
    }
    return true;
}

/// As nvidia-smi writes it. A slice of a MIG card has its own, which nvidia-smi does not list as a GPU's.
std::string uuidOf(int card)
{
    std::array<unsigned char, 16> bytes{};
    callDriver("cuDeviceGetUuid_v2", bytes.data(), card);
    const auto part = [&](std::size_t first, std::size_t count) {
        return fmt::format("{:02x}", fmt::join(std::span(bytes).subspan(first, count), ""));
    };
    return fmt::format("GPU-{}-{}-{}-{}-{}", part(0, 4), part(4, 2), part(6, 2), part(8, 2), part(10, 6));
}

void describeCard(const Job& job, c10::DeviceIndex index)
{
    constexpr int computeMode = 20; // CUdevice_attribute
    int card = 0;
    int mode = 0;
    callDriver("cuDeviceGet", &card, int{index});
    callDriver("cuDeviceGetAttribute", &mode, computeMode, card);
    const auto [free, total] = at::accelerator::getMemoryInfo(index);
    job.summary("total_bytes", total);
    job.summary("free_bytes", free);
    job.summary("reserved_bytes", at::accelerator::getDeviceStats(index).reserved_bytes.front().current);
    job.summary("is_exclusive", mode != 0);
    job.summary("uuid", uuidOf(card));
    job.summary("process", ::getpid());
}

void probeDevice(Job& job)
{
    if (!job.has("config"))
        badInput("A job of doctor needs --gpu.");
    useThreads(1);
    const c10::Device device = chooseDevice(job.get<std::string>("device"));
    try {
        job.progress(-1, "Launching a kernel");
        multiplyMatrices(job, device);
        job.summary("has_trained", train(job, device));
        if (device.is_cuda())
            describeCard(job, device.index());
    } catch (const c10::Error& error) {
        runFailed("{}", error.what_without_backtrace());
    }
}

} // namespace
} // namespace tensorbench::doctor

TENSORBENCH_PLUGIN(tensorbench::doctor::probeDevice)
