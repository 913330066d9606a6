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

#include <functional>
#include <iostream>

namespace tensorbench::cli {
namespace {

/// The PyTorch that the Python engine would run. It is not imported, which would take seconds.
std::optional<std::filesystem::path> pythonsTorch()
{
    constexpr const char* finder = "import importlib.util, sys; sys.path = [x for x in sys.path if x]; "
                                   "print(importlib.util.find_spec('torch').origin)";
    std::optional<std::filesystem::path> folder;
    try {
        runAndRelay({{models::findInterpreter({"torch"}), "-B", "-c", finder}}, [&](const std::string& line) {
            if (line.ends_with("/__init__.py"))
                folder = std::filesystem::weakly_canonical(line).parent_path();
        });
    } catch (const BadInput&) { // NOLINT(bugprone-empty-catch): describePython() reports it.
    }
    return folder;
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
    if (!machineGpus().cards.empty()) {
        const auto libTorch = findLibTorch();
        if (libTorch)
            show("CUDA", [&] { return describeGpuUse("LibTorch", readTorchBuild(*libTorch)); });
        if (const auto torch = pythonsTorch(); torch && torch != libTorch)
            show("CUDA", [&] { return describeGpuUse("Python's PyTorch", readTorchBuild(*torch)); });
    }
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

} // namespace tensorbench::cli
