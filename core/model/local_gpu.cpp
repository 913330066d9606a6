// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/local_gpu.h"

#include "core/base/gpu_choice.h"
#include "core/job/libtorch.h"
#include "core/model/native/native_sizer.h"
#include "core/model/native/trial_process.h"
#include "core/model/python/description.h"
#include "core/model/python/interpreter.h"

#include <algorithm>

namespace tensorbench::models {
namespace {

memory::Target targetOfCard(const Json& card, const std::string& device, std::optional<std::int64_t> limit)
{
    const std::int64_t total = card.at("total_bytes");
    const std::int64_t free = card.at("free_bytes");
    // No context is this large, so what is in use beyond it belongs to other programs.
    constexpr std::int64_t largestContext = 1 << 30;
    const std::int64_t contextBytes = std::min(total - free, largestContext);
    return {.name = card.at("name"),
            .device = device,
            .limit = limit.value_or(free + contextBytes),
            .contextBytes = contextBytes,
            .cardBytes = total,
            .freeBytes = free + contextBytes,
            .capability = card.at("capability")};
}

/// The process ends at once, since its CUDA context would take memory from the trials.
Json describeGpuInPython(const std::string& interpreter, const std::string& device, const RunContext& context)
{
    return PythonProcess({interpreter, device, context}).call("gpus.describe", {{"name", device}});
}

} // namespace

std::optional<memory::Target> findLocalGpu(const ModelSource& source, const ModelOptions& options,
                                           std::optional<std::int64_t> limit)
{
    const DeviceRequest request(options.device);
    if (request.name == "cpu")
        return std::nullopt;
    if (const GpuAccess access = machineGpus().access;
        access == GpuAccess::NoGpu || access == GpuAccess::SwitchedOff) {
        chooseGpu(request, std::nullopt); // Refuses a card that is demanded.
        return std::nullopt;
    }
    const bool inPython = options.script || options.engine == Engine::Python || whyNoNativeEngine();
    const std::string interpreter = inPython ? interpreterFor(source, options) : "";
    const TorchBuild build = readTorchBuild(
        inPython ? installedLibraries(interpreter, {"torch"}).at("torch").folder : findLibTorch().value());
    const DeviceChoice choice = chooseGpu(request, build);
    const std::string device = "cuda:" + std::to_string(choice.gpu.value_or(0));
    // A description is empty where CUDA did not start.
    const Json card = !choice.gpu ? Json()
                      : inPython  ? describeGpuInPython(interpreter, device, options.context)
                                  : memory::describeGpuInProcess(device, options.context);
    if (choice.gpu && card.empty())
        options.context.warn(explainFailedStart(request, build));
    else if (!choice.warning.empty())
        options.context.warn(choice.warning);
    return card.empty() ? std::nullopt : std::optional(targetOfCard(card, device, limit));
}

} // namespace tensorbench::models
