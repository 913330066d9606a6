// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/cli/doctor.h"

#include "app/cli/findings.h"
#include "core/base/errors.h"
#include "core/base/gpus.h"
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

#include <algorithm>
#include <functional>
#include <iostream>
#include <map>

namespace tensorbench::cli {
namespace {

/// The one that runs `batch` and `plan` where the native engine does not. Throws BadInput if there is none.
std::string sizingInterpreter()
{
    return models::findInterpreter({"torch", "transformers"}, std::nullopt, models::Releases::ForSizing);
}

/// For an installation by pip, where the libraries are the user's own and most are optional.
std::string describeOwnPython()
{
    const std::string python = sizingInterpreter();
    const auto installed = models::installedLibraries(python, {"torch", "transformers"});
    std::string text = fmt::format("{}, with torch {} and transformers {}", python,
                                   installed.at("torch").version, installed.at("transformers").version);
    const std::map<std::string, std::string> uses{
        {"peft", "peft (for saved adapters, and LoRA on experts)"},
        {"pyarrow", "pyarrow (for Parquet files)"},
        {"timm", "timm (for its models)"},
        {"transformers", "transformers 5 (for tools other than batch and plan)"}};
    std::vector<std::string> absent;
    for (const std::string& name :
         models::missingLibraries(python, {"transformers", "peft", "timm", "pyarrow"}))
        absent.push_back(uses.at(name));
    return absent.empty() ? text : fmt::format("{}; without {}", text, fmt::join(absent, ", "));
}

/// The PyTorch that the Python engine would run. It is not imported, which would take seconds.
std::optional<std::filesystem::path> pythonsTorch()
{
    try {
        const auto installed = models::installedLibraries(models::findInterpreter({"torch"}), {"torch"});
        return std::filesystem::weakly_canonical(installed.at("torch").folder);
    } catch (const BadInput&) { // The line for Python reports it.
        return std::nullopt;
    }
}

std::string describeTool(const Manifest& tool)
{
    for (const Module& module : tool.modules) {
        if (module.needsTorch && !findLibTorch())
            return fmt::format(
                "{}needs LibTorch{}", tool.modules.size() > 1 ? "ready in part; the rest " : "",
                requiredTorchVersion().empty() ? ", which this build left out" : ": run `tensorbench setup`");
        loadModule(tool, module);
    }
    if ((tool.name != "batch" && tool.name != "plan") || findLibTorch())
        return "ready";
    try {
        sizingInterpreter();
        return "ready, through Python";
    } catch (const BadInput&) { // The line for Python reports it.
        return "needs a Python with torch and transformers, or `tensorbench setup`";
    }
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
    const bool isFromPip = environmentVariable("TENSORBENCH_PYTHON").has_value();
    show("LibTorch", [&] {
        if (!isFromPip || findLibTorch())
            return describeLibTorch();
        return requiredTorchVersion().empty()
                   ? "not in this build"
                   : fmt::format("none: the tools that need it take only PyTorch {}", requiredTorchVersion());
    });
    show("Python", isFromPip ? describeOwnPython : describePython);
    bool libTorchMissesGpu = false;
    if (!machineGpus().cards.empty()) {
        const auto libTorch = findLibTorch();
        const int problemsBefore = problems;
        if (libTorch)
            show("CUDA", [&] { return describeGpuUse("LibTorch", readTorchBuild(*libTorch)); });
        libTorchMissesGpu = problems > problemsBefore;
        if (const auto torch = pythonsTorch(); torch && torch != libTorch)
            show("CUDA", [&] { return describeGpuUse("Python's PyTorch", readTorchBuild(*torch)); });
    }
    show("Window", [] {
        return std::filesystem::exists(programFolder() / "tensorbench-gui") ? "installed"
                                                                            : "not in this build, nor --pdf";
    });
    show("Targets", describeTargets);
    const Catalog catalog = Catalog::discover();
    for (const Manifest& tool : catalog.tools) {
        const bool usesGpu = tool.name == "batch" || std::ranges::any_of(tool.modules, &Module::needsTorch);
        show(tool.name, [&] {
            return describeTool(tool) + (usesGpu && libTorchMissesGpu ? ", apart from the CUDA problem" : "");
        });
    }
    for (const std::string& problem : catalog.problems)
        show("Plugin", [&]() -> std::string { throw BadInput(problem); });
    return problems > 0 ? 1 : 0;
}

} // namespace tensorbench::cli
