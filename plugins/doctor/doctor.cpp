// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/base/machine.h"
#include "plugins/doctor/card_checks.h"
#include "plugins/doctor/check_report.h"
#include "plugins/doctor/schedule.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

namespace tensorbench::doctor {
namespace {

/// These change what PyTorch allocates or how it rounds, and the bounds hold for its defaults. Some are set
/// without the user's doing, as in NVIDIA's containers. Returns the variables that matter to a bug report.
Json useTorchDefaults(const Job& job)
{
    std::vector<std::string> settings;
    std::vector<std::string> unset;
    for (const char* name : {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_MODULE_LOADING"}) {
        if (const char* value = std::getenv(name))
            settings.push_back(fmt::format("{}={}", name, value));
    }
    for (const char* name :
         {"PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF", "PYTORCH_NO_CUDA_MEMORY_CACHING",
          "CUBLAS_WORKSPACE_CONFIG", "CUBLASLT_WORKSPACE_SIZE", "NVIDIA_TF32_OVERRIDE",
          "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE"}) {
        if (const auto value = environmentVariable(name)) {
            settings.push_back(fmt::format("{}={} (not used)", name, *value));
            unset.emplace_back(name);
            ::unsetenv(name);
        }
    }
    if (!unset.empty())
        job.warn(fmt::format("The checks run without {}, since their bounds are for PyTorch's defaults.",
                             fmt::join(unset, " and ")));
    return settings.empty() ? Json::object()
                            : Json{{"variables", fmt::format("{}", fmt::join(settings, " "))}};
}

/// Most of a check's time is the start of CUDA and of Python, so several run at once where there is room.
int lanesFor(const Job& job, const Subject& subject, const Json& card)
{
    constexpr std::int64_t hostBytes = std::int64_t{3} << 30;
    constexpr std::int64_t usualContext = 768 << 20;
    const bool isExclusive = card.value("is_exclusive", false);
    if (isExclusive && job.find<int>("jobs") > 1)
        job.warn("--jobs has no effect: this card takes one process at a time.");
    else if (job.has("jobs"))
        return job.get<int>("jobs");
    auto lanes = std::min<std::int64_t>(
        {4, usableProcessorCount(), static_cast<std::int64_t>(availableMemoryBytes()) / hostBytes});
    if (subject.isGpu()) {
        const Json context = card.value("context_bytes", Json());
        const std::int64_t each =
            checkTensorBytes + (context.is_null() ? usualContext : context.get<std::int64_t>());
        // A quarter of the free memory is left to the card's other users.
        lanes = isExclusive ? 1 : std::min(lanes, card.value("free_bytes", std::int64_t{0}) / 4 * 3 / each);
    }
    return static_cast<int>(std::max<std::int64_t>(lanes, 1));
}

Finding runAlone(const Job& job, const Check& check)
{
    Finding result;
    runChecks(job, {check}, 1, [&](const Check&, const Finding& finding) { result = finding; });
    return result;
}

void checkDevice(Job& job)
{
    const DeviceRequest request(job.get<std::string>("device"));
    if (request.name == "cpu" && job.get<bool>("save_card"))
        badInput("--save-card saves a GPU's figures, and --device cpu tests none. Leave one out.");
    CheckReport report(job);
    const Json variables = useTorchDefaults(job);

    const Check setup = setupCheck(request);
    Finding machine = runAlone(job, setup);
    // After a crash or a hang the card is unknown, but the other checks may still get further.
    if (!machine.facts.contains("device"))
        machine.facts["device"] =
            request.name == "cpu" ? "cpu" : fmt::format("cuda:{}", request.gpu.value_or(0));
    machine.facts.update(variables);
    report.describeMachine(machine.facts);
    report.add(setup, machine);
    if (machine.facts.at("device").is_null())
        return report.conclude("");

    const Subject subject{machine.facts.at("device"), machine.facts.value("capability", 0.0)};
    const Check kernel = kernelCheck(subject);
    const Finding card = runAlone(job, kernel);
    report.add(kernel, card);
    if (!card.hasFailed() && subject.isGpu()) {
        job.headline({"card_bytes", "B", "The card's memory"}, card.facts.at("card_bytes"));
        job.headline({"context_bytes", "B", "CUDA's context"}, card.facts.at("context_bytes"));
    }

    std::vector<Check> checks = toolChecks(subject);
    if (const Json& chosen = job.parameters().at("checks"); !chosen.empty())
        std::erase_if(checks,
                      [&](const Check& check) { return std::ranges::count(chosen, Json(check.name)) == 0; });
    const int lanes = lanesFor(job, subject, card.facts);
    job.summary("jobs", lanes);
    runChecks(job, checks, lanes, std::bind_front(&CheckReport::add, &report));
    report.conclude(subject.isGpu()
                        ? fmt::format("the {} ({})", machine.facts.value("card", "GPU"), subject.device)
                        : "the CPU");
}

} // namespace
} // namespace tensorbench::doctor

TENSORBENCH_PLUGIN(tensorbench::doctor::checkDevice)
