// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/gpu_choice.h"

#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <algorithm>

namespace tensorbench {
namespace {

std::string describeBuild(const TorchBuild& build)
{
    return isInstalledBySetup(build)
               ? fmt::format("The installed {} build of PyTorch", build.name())
               : fmt::format("The {} build of PyTorch in {}", build.name(), build.folder.string());
}

std::string reasonForMisfit(BuildFit fit, const GpuCard& card, const TorchBuild& build)
{
    if (fit == BuildFit::NoCuda)
        return fmt::format("{} has no CUDA.", describeBuild(build));
    std::string reason;
    if (fit == BuildFit::NoKernels)
        reason = fmt::format("has no kernels for compute capability {}", formatCapability(card.capability));
    if (fitOf(build, {}, machineGpus().cudaVersion) == BuildFit::DriverTooOld) {
        const int oldest = oldestDriverFor(build.cudaVersion);
        reason +=
            fmt::format("{}needs {}, but the driver is {}", reason.empty() ? "" : ", and ",
                        oldest > 0 ? fmt::format("NVIDIA driver {} or newer", oldest) : "a newer driver",
                        describeGpuDriver());
    }
    return fmt::format("{} {}.", describeBuild(build), reason);
}

std::string remedyByBuild(const TorchBuild& wanted, bool isSetupsChoice, const TorchBuild& installed)
{
    const std::string setup =
        isSetupsChoice ? "tensorbench setup" : "tensorbench setup --build " + wanted.tag;
    if (isInstalledBySetup(installed))
        return fmt::format("Run `{}` to install the {} build (a download of about {:g} GB)", setup,
                           wanted.name(), wanted.downloadGigabytes);
    return fmt::format("Replace it with the {} build ({}), or run `{}` and use its PyTorch "
                       "(TENSORBENCH_PYTHON={}, and no --python or TORCH_ROOT)",
                       wanted.name(), wanted.tag, setup, (userDataFolder() / "venv").string());
}

std::string remedyForMisfit(BuildFit fit, const GpuCard& card, const TorchBuild& installed)
{
    const MachineGpus& gpus = machineGpus();
    const auto serves = [&](const TorchBuild& build) {
        return fitOf(build, card, gpus.cudaVersion) == BuildFit::Fits;
    };
    const std::string orDriver = fit == BuildFit::DriverTooOld ? ", or update the driver." : ".";
    if (const auto better = betterTorchBuild(installed, gpus); better && serves(*better))
        return remedyByBuild(*better, true, installed) + orDriver;
    const std::vector<TorchBuild> builds = publishedTorchBuilds();
    if (const auto other = std::ranges::find_if(builds, serves); other != builds.end()) {
        const auto lost = std::ranges::find_if(gpus.cards, [&](const GpuCard& another) {
            return fitOf(*other, another, gpus.cudaVersion) != BuildFit::Fits;
        });
        return remedyByBuild(*other, false, installed) + orDriver +
               (lost == gpus.cards.end() ? "" : fmt::format(" That build cannot use the {}.", lost->name));
    }

    std::optional<int> oldest;
    for (const TorchBuild& build : builds) {
        if (fitOf(build, card, gpus.cudaVersion) == BuildFit::DriverTooOld)
            oldest = std::min(oldest.value_or(INT32_MAX), oldestDriverFor(build.cudaVersion));
    }
    if (!oldest)
        return "No build that set-up can install has kernels for this card.";
    return fmt::format(
        "No build that set-up can install runs this card with this driver. Update the driver to "
        "{} or newer, then run `tensorbench setup`.",
        *oldest);
}

/// `build` comes first, since mending the access would not be enough.
std::optional<std::string> whyNotCard(const GpuCard& card, const std::optional<TorchBuild>& build)
{
    const auto misfit = build ? whyUnusable(card, *build) : std::nullopt;
    const auto noAccess = whyNoGpuAccess();
    return misfit && noAccess ? *misfit + " " + *noAccess : misfit ? misfit : noAccess;
}

std::string cpuWarning(const std::string& card, const std::string& why)
{
    return fmt::format("This runs on the CPU, not on the {}. {} --device cpu chooses the CPU without this "
                       "warning.",
                       card, why);
}

DeviceChoice firstUsableGpu(const std::optional<TorchBuild>& build)
{
    const MachineGpus& gpus = machineGpus();
    if (gpus.access == GpuAccess::NoGpu || gpus.access == GpuAccess::SwitchedOff)
        return {};
    if (gpus.cards.empty())
        return {.warning = cpuWarning("GPU", whyNotCard({}, build).value())};
    const auto usable = std::ranges::find_if(gpus.cards, [&](const GpuCard& card) {
        return gpus.access == GpuAccess::Open &&
               (!build || fitOf(*build, card, gpus.cudaVersion) == BuildFit::Fits);
    });
    if (usable == gpus.cards.begin())
        return {.gpu = 0};

    const auto passedOver = std::ranges::max_element(gpus.cards.begin(), usable, {}, &GpuCard::capability);
    const std::string why = whyNotCard(*passedOver, build).value();
    if (usable == gpus.cards.end())
        return {.warning = cpuWarning(passedOver->name, why)};
    const auto index = static_cast<int>(usable - gpus.cards.begin());
    return {.gpu = index,
            .warning =
                fmt::format("This runs on cuda:{0} ({1}), not on the {2}. {3} --device cuda:{0} chooses "
                            "that card without this warning.",
                            index, usable->name, passedOver->name, why)};
}

} // namespace

DeviceRequest::DeviceRequest(const std::string& value)
    : name(lowerCase(trimmed(value))), isAuto(name == "auto")
{
    constexpr std::string_view numbered = "cuda:";
    if (name == "cuda" || name == "gpu")
        gpu = 0;
    else if (name.starts_with(numbered))
        gpu = parseInteger(name.substr(numbered.size()));
    if (!isAuto && name != "cpu" && gpu.value_or(-1) < 0)
        badInput("--device {} is not a device. Use auto, cpu, cuda or cuda:N.", value);
}

DeviceChoice chooseGpu(const DeviceRequest& request, const std::optional<TorchBuild>& build)
{
    if (request.isAuto)
        return firstUsableGpu(build);
    if (!request.gpu)
        return {};
    const std::vector<GpuCard>& cards = machineGpus().cards;
    if (*request.gpu >= std::ssize(cards)) {
        if (whyNoGpuAccess())
            badInput("--device {} cannot be used. {}", request.name, whyNotCard({}, build).value());
        badInput("--device {}: this machine has {} usable CUDA GPU{}. Use --device auto or cpu.",
                 request.name, cards.empty() ? "no" : std::to_string(cards.size()),
                 cards.size() > 1 ? "s" : "");
    }
    const GpuCard& card = cards[*request.gpu];
    if (const auto why = whyNotCard(card, build))
        badInput("--device {} cannot use the {}. {}", request.name, card.name, *why);
    return {.gpu = static_cast<int>(*request.gpu)};
}

std::string explainFailedStart(const DeviceRequest& request, const TorchBuild& build)
{
    const std::string card = machineGpus().cards.at(chooseGpu(request, build).gpu.value()).name;
    const std::string why = fmt::format(
        "{} suits the card and the driver, {}, but could not start CUDA. Check that nvidia-smi works, and "
        "that LD_LIBRARY_PATH holds no other CUDA. After an update of the driver, restart the machine.",
        describeBuild(build), describeGpuDriver());
    if (!request.isAuto)
        badInput("--device {} cannot use the {}. {}", request.name, card, why);
    return cpuWarning(card, why);
}

std::optional<std::string> whyUnusable(const GpuCard& card, const TorchBuild& build)
{
    const BuildFit fit = fitOf(build, card, machineGpus().cudaVersion);
    if (fit == BuildFit::Fits)
        return std::nullopt;
    return reasonForMisfit(fit, card, build) + " " + remedyForMisfit(fit, card, build);
}

std::optional<std::string> whyNoGpuAccess()
{
    const std::string visible = environmentVariable("CUDA_VISIBLE_DEVICES").value_or("");
    switch (machineGpus().access) {
    case GpuAccess::Open:
    case GpuAccess::NoGpu:
        break;
    case GpuAccess::SwitchedOff:
        return fmt::format("CUDA_VISIBLE_DEVICES='{}' hides every GPU. Unset it to use one.", visible);
    case GpuAccess::Misnamed:
        return fmt::format(
            "CUDA_VISIBLE_DEVICES='{}' names no card of this machine. Correct it, or unset it.", visible);
    case GpuAccess::NoLibrary:
        return "The driver's library libcuda.so.1 cannot be loaded. Install it (Debian: libcuda1), or give a "
               "container the driver's compute capability.";
    case GpuAccess::StubLibrary:
        return "The CUDA toolkit's stub of libcuda.so.1 hides the driver's own. Take the `stubs` folder out "
               "of "
               "LD_LIBRARY_PATH.";
    case GpuAccess::DriverFails:
        return fmt::format(
            "The NVIDIA driver does not work: {}. After an update of the driver or the kernel, "
            "restart the machine. Otherwise, install the driver again.",
            machineGpus().fault);
    }
    return std::nullopt;
}

std::string describeGpuDriver()
{
    const int version = machineGpus().cudaVersion;
    const std::string release = gpuDriverRelease();
    if (version == 0)
        return release.empty() ? "of an unknown version" : release;
    // From nvidia-smi alone, only the major version is known.
    const std::string cuda =
        version % 1000 == 0 ? std::to_string(version / 1000) : formatCudaVersion(version);
    return release.empty() ? "for CUDA " + cuda : fmt::format("{} (CUDA {})", release, cuda);
}

} // namespace tensorbench
