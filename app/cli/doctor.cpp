// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/cli/doctor.h"

#include "core/base/child_process.h"
#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/base/machine.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/job/catalog.h"
#include "core/job/libtorch.h"
#include "core/job/loaded_module.h"
#include "core/job/targets.h"
#include "core/model/python/interpreter.h"

#include <fmt/ranges.h>

#include <functional>
#include <iostream>

namespace tensorbench::cli {
namespace {

ExitStatus runAndRelay(const std::vector<std::string>& command,
                       const std::function<void(const std::string&)>& onLine)
{
    ChildProcess child({command});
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
    const bool withCuda = std::filesystem::exists(root / "lib/libtorch_cuda.so");
    return fmt::format("{} {} CUDA, in {}", requiredTorchVersion(), withCuda ? "with" : "without",
                       root.string());
}

/// Looks for PyTorch, and all that set-up installs beside it.
std::string describePython()
{
    const std::vector<std::string> libraries{"torch", "transformers", "tokenizers", "huggingface_hub",
                                             "peft",  "timm",         "pyarrow"};
    return fmt::format("{}, with {}", models::findInterpreter(libraries), fmt::join(libraries, ", "));
}

std::string describeGpus()
{
    if (!hasGpuDriver())
        return "none (no NVIDIA driver), so runs use the CPU";
    if (!findProgram("nvidia-smi"))
        return "an NVIDIA driver is present; install nvidia-smi to list its devices";
    std::vector<std::string> lines;
    const auto status =
        runAndRelay({"nvidia-smi", "--query-gpu=name,memory.total,driver_version", "--format=csv,noheader"},
                    [&](const std::string& line) { lines.push_back(line); });
    if (!status.succeeded())
        runFailed("nvidia-smi failed: {}", fmt::join(lines, " "));
    return fmt::format("{}", fmt::join(lines, "; "));
}

std::string describeTool(const Manifest& tool)
{
    for (const Module& module : tool.modules) {
        if (module.needsTorch && !findLibTorch())
            return tool.modules.size() > 1 ? "ready in part; the rest needs LibTorch" : "needs LibTorch";
        loadModule(tool, module);
    }
    return "ready";
}

std::string describeTargets()
{
    std::vector<std::string> names;
    for (const Target& target : readTargets()) {
        const std::string launcher = target.host.empty() ? "srun" : "ssh";
        if (!findProgram(launcher))
            runFailed("'{}' needs {}, which is not installed.", target.name, launcher);
        names.push_back(target.name);
    }
    return fmt::format("{} ({})", names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", ")),
                       targetsFile().string());
}

} // namespace

int runDoctor()
{
    int problems = 0;
    const auto show = [&](std::string_view subject, const std::function<std::string()>& describe) {
        std::string finding;
        try {
            finding = describe();
        } catch (const std::exception& error) {
            finding = fmt::format("PROBLEM: {}", error.what());
            ++problems;
        }
        std::cout << printable(fmt::format("{:14}{}\n", subject, finding)) << std::flush;
    };
    show("Tensorbench", [] { return fmt::format("{}, in {}", programVersion(), programFolder().string()); });
    show("Processor", [] { return fmt::format("{}, {} usable", processorName(), usableProcessorCount()); });
    show("Memory", [] {
        return fmt::format("{} free of {}", formatBytes(static_cast<double>(availableMemoryBytes())),
                           formatBytes(static_cast<double>(totalMemoryBytes())));
    });
    show("GPU", describeGpus);
    show("LibTorch", describeLibTorch);
    show("Python", describePython);
    show("Window", [] {
        return std::filesystem::exists(programFolder() / "tensorbench-gui") ? "installed"
                                                                            : "not in this build, nor --pdf";
    });
    show("Targets", describeTargets);
    const Catalog catalog = Catalog::discover();
    for (const Manifest& tool : catalog.tools)
        show(tool.name, [&] { return describeTool(tool); });
    for (const std::string& problem : catalog.problems)
        show("Plugin", [&]() -> std::string { throw BadInput(problem); });
    return problems > 0 ? 1 : 0;
}

int runSetup()
{
    try {
        std::cerr << fmt::format("Nothing is missing.\nLibTorch: {}\nPython: {}\n", describeLibTorch(),
                                 describePython());
        return 0;
    } catch (const BadInput&) { // NOLINT(bugprone-empty-catch): what is missing is installed below.
    }
    const auto status =
        runAndRelay({"bash", resourcesFolder() / "install-libtorch.sh", requiredTorchVersion()},
                    [](const std::string& line) { std::cerr << line << '\n'; });
    if (!status.succeeded())
        runFailed("Set-up failed ({}). The lines above say why.", status.describe());
    return 0;
}

void offerSetup()
{
    if (::isatty(STDIN_FILENO) == 0 || ::isatty(STDERR_FILENO) == 0 || findLibTorch())
        return;
    std::cerr << fmt::format("This needs LibTorch {}. Download it now (about 3 GB, into {})? [y/N] ",
                             requiredTorchVersion(), userDataFolder().string());
    if (std::string reply; std::getline(std::cin, reply) && lowerCase(trimmed(reply)).starts_with('y'))
        runSetup();
}

} // namespace tensorbench::cli
