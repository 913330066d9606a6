// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/cli/findings.h"

#include "core/base/errors.h"
#include "core/base/gpu_choice.h"
#include "core/base/units.h"
#include "core/job/libtorch.h"
#include "core/model/python/interpreter.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tensorbench::cli {
namespace {

std::string describeCard(const GpuCard& card)
{
    std::string text = card.name;
    if (card.memoryBytes > 0)
        text += ", " + formatBytes(static_cast<double>(card.memoryBytes));
    if (card.capability > 0)
        text += ", compute capability " + formatCapability(card.capability);
    return text;
}

} // namespace

ExitStatus runAndRelay(const ChildProcess::Options& options,
                       const std::function<void(const std::string&)>& onLine)
{
    ChildProcess child(options);
    while (!child.outputEnded()) {
        if (const auto line = child.readLine(std::chrono::seconds(1)))
            onLine(line->text);
    }
    return child.wait();
}

std::string describeLibTorch()
{
    loadLibTorch();
    const auto root = *findLibTorch();
    const TorchBuild build = readTorchBuild(root);
    return fmt::format("{} {}, in {}", requiredTorchVersion(),
                       build.hasCuda ? "with " + build.name() : "without CUDA", root.string());
}

std::string describePython()
{
    const std::vector<std::string> libraries{"torch", "transformers", "tokenizers", "huggingface_hub",
                                             "peft",  "timm",         "pyarrow"};
    return fmt::format("{}, with {}", models::findInterpreter(libraries), fmt::join(libraries, ", "));
}

std::string describeGpus()
{
    const MachineGpus& gpus = machineGpus();
    if (gpus.access == GpuAccess::SwitchedOff)
        return whyNoGpuAccess().value();
    if (gpus.access == GpuAccess::NoGpu)
        return fmt::format("none ({}), so runs use the CPU", gpus.cudaVersion > 0
                                                                 ? "the driver is " + describeGpuDriver()
                                                                 : "no NVIDIA driver");
    std::string text;
    for (const GpuCard& card : gpus.cards)
        text += describeCard(card) + "; ";
    text += "driver " + describeGpuDriver();
    if (const auto why = whyNoGpuAccess())
        runFailed("{} Found: {}.", *why, text);
    return text;
}

std::string describeGpuUse(std::string_view user, const TorchBuild& build)
{
    const MachineGpus& gpus = machineGpus();
    std::vector<std::string> usable, unusable;
    for (const GpuCard& card : gpus.cards) {
        const auto why = whyUnusable(card, build);
        std::vector<std::string>& list = why ? unusable : usable;
        const std::string text =
            why ? fmt::format("{} cannot use the {}. {}", user, card.name, *why) : card.name;
        if (std::ranges::find(list, text) == list.end())
            list.push_back(text);
    }
    if (usable.empty() || betterTorchBuild(build, gpus))
        runFailed("{}", fmt::join(unusable, " "));
    return fmt::format("The build of {} suits the {}.{}{}", user, fmt::join(usable, " and the "),
                       unusable.empty() ? "" : " ", fmt::join(unusable, " "));
}

} // namespace tensorbench::cli
