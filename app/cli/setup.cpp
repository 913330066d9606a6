// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/cli/setup.h"

#include "app/cli/findings.h"
#include "core/base/errors.h"
#include "core/base/gpus.h"
#include "core/base/installation.h"
#include "core/base/text.h"
#include "core/job/libtorch.h"

#include <fmt/ranges.h>

#include <unistd.h>

#include <cstdlib>
#include <iostream>

namespace tensorbench::cli {
namespace {

constexpr const char* buildVariable = "TENSORBENCH_TORCH_BUILD";

std::string setupHelp()
{
    std::string text = fmt::format(
        "Installs PyTorch and the model libraries in {}.\n"
        "It replaces a build that cannot use the GPU.\n\n"
        "Usage: tensorbench setup [--build NAME]\n\n"
        "  --build NAME  For jobs on another machine's GPU, as on a cluster. {} sets it too.\n"
        "      auto      The build that suits this machine's driver and cards. This is the default.\n",
        (userDataFolder() / "venv").string(), buildVariable);
    for (const TorchBuild& build : publishedTorchBuilds()) {
        text += fmt::format("      {:10}{}, about {:g} GB", build.tag, build.name(), build.downloadGigabytes);
        text += !build.hasCuda
                    ? ".\n"
                    : fmt::format(": driver {} or newer, compute capability {} to {}.x.\n",
                                  oldestDriverFor(build.cudaVersion), formatCapability(build.kernels.front()),
                                  build.kernels.back() / 10);
    }
    return text;
}

/// From --build or the environment. Nothing for "auto".
std::optional<TorchBuild> demandedBuild(const std::vector<std::string>& words)
{
    std::string origin = buildVariable, value = environmentVariable(buildVariable).value_or("auto");
    if (!words.empty()) {
        origin = "--build";
        if (words.size() == 2 && words[0] == origin)
            value = words[1];
        else if (words.size() == 1 && words[0].starts_with(origin + "="))
            value = words[0].substr(origin.size() + 1);
        else
            badInput("setup takes no arguments but --build NAME.");
    }
    const std::string name = lowerCase(trimmed(value));
    std::vector<std::string> names{"auto"};
    for (const TorchBuild& build : publishedTorchBuilds()) {
        if (build.tag == name)
            return build;
        names.push_back(build.tag);
    }
    if (name != "auto")
        badInput("{}: '{}' is not one of {}.", origin, value, fmt::join(names, ", "));
    return std::nullopt;
}

bool hasRightBuild(const std::optional<TorchBuild>& demanded)
{
    const auto root = findLibTorch();
    if (!root)
        return false;
    const TorchBuild build = readTorchBuild(*root);
    return demanded ? demanded->name() == build.name() : !betterTorchBuild(build, machineGpus());
}

void installLibTorch(const std::optional<TorchBuild>& demanded)
{
    const auto status = runAndRelay(
        {.command = {"bash", resourcesFolder() / "install-libtorch.sh", requiredTorchVersion(), "--repair"},
         .environment = {{buildVariable, demanded ? demanded->tag : "auto"}}},
        [](const std::string& line) { std::cerr << printable(line) << '\n'; });
    if (!status.succeeded())
        runFailed("Set-up failed ({}). The lines above say why.", status.describe());
}

/// Says that there is nothing to install. Throws BadInput if there is.
void confirmInstallation()
{
    const std::string found = fmt::format("LibTorch: {}\nPython: {}", describeLibTorch(), describePython());
    try {
        std::string gpus = describeGpus();
        if (!machineGpus().cards.empty())
            gpus += ". " + describeGpuUse("LibTorch", readTorchBuild(*findLibTorch()));
        std::cerr << printable(fmt::format("Nothing is missing.\n{}\nGPU: {}\n", found, gpus));
    } catch (const std::runtime_error& problem) {
        std::cerr << printable(
            fmt::format("Set-up has nothing to install, but the GPU is not ready.\n{}\nGPU: {}\n", found,
                        problem.what()));
    }
}

} // namespace

int runSetup(const std::vector<std::string>& words)
{
    if (words.size() == 1 && (words[0] == "--help" || words[0] == "-h")) {
        std::cout << setupHelp();
        return 0;
    }
    const std::optional<TorchBuild> demanded = demandedBuild(words);
    // The installation is for every card, whichever of them this shell shows.
    ::unsetenv("CUDA_VISIBLE_DEVICES");
    try {
        if (hasRightBuild(demanded)) {
            confirmInstallation();
            return 0;
        }
    } catch (const BadInput&) { // NOLINT(bugprone-empty-catch): what is missing is installed below.
    }
    installLibTorch(demanded);
    if (const auto root = findLibTorch();
        root && !hasRightBuild(demanded) && !isInstalledBySetup(readTorchBuild(*root)))
        std::cerr << printable(fmt::format("warning: The tools still load the LibTorch in {}. Unset "
                                           "TORCH_ROOT, and build again if it was set "
                                           "for the build.\n",
                                           root->string()));
    return 0;
}

void offerSetup()
{
    if (::isatty(STDIN_FILENO) == 0 || ::isatty(STDERR_FILENO) == 0 || findLibTorch())
        return;
    std::cerr << fmt::format(
        "This needs LibTorch {}. Download it now ({}, depending on the GPU, into {})? [y/N] ",
        requiredTorchVersion(), torchDownloadRange(), userDataFolder().string());
    if (std::string reply; std::getline(std::cin, reply) && lowerCase(trimmed(reply)).starts_with('y'))
        installLibTorch(demandedBuild({}));
}

} // namespace tensorbench::cli
