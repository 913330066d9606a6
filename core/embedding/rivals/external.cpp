// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/rivals/external.h"

#include "core/base/child_process.h"
#include "core/base/errors.h"
#include "core/base/input_file.h"
#include "core/base/installation.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/embedding/names.h"

#include <fmt/ranges.h>

namespace tensorbench::embedding {
namespace {

constexpr std::string_view answerPrefix = "instruction set: ";
constexpr const char* instructionSetQuestion = R"(
import ctypes, os, sys, fbgemm_gpu
library = ctypes.CDLL(os.path.join(os.path.dirname(fbgemm_gpu.__file__), "fbgemm.so"))
library.cpuinfo_initialize()
def has(feature):
    name = f"fbgemmHas{feature}Support"
    return hasattr(library, symbol := f"_ZN6fbgemm{len(name)}{name}Ev") and library[symbol]() & 1
names = {"Avx512": "avx512", "Avx2": "avx2", "ArmSve": "sve"}
print(sys.argv[1] + next((name for feature, name in names.items() if has(feature)), "scalar"))
)";

ChildProcess::Options pythonOptions(std::vector<std::string> command)
{
    return {.command = std::move(command),
            .environment = {{"PYTHONUNBUFFERED", "1"}, {globalSymbolsVariable, "1"}}};
}

std::optional<double> numberBetween(std::string_view line, std::string_view before, std::string_view after)
{
    const std::size_t start = line.find(before);
    if (start == std::string_view::npos)
        return std::nullopt;
    line.remove_prefix(start + before.size());
    return parseNumber(trimmed(line.substr(0, line.find(after))));
}

std::string adviceOn(const std::string& lastLine)
{
    if (lastLine.find("ImportError") != std::string::npos ||
        lastLine.find("ModuleNotFoundError") != std::string::npos)
        return " Name in --python an interpreter that has fbgemm_gpu, and take the script from the same "
               "release.";
    if (lastLine.find("No such command") != std::string::npos)
        return " Since FBGEMM 1.2, nbit-device-with-spec is in "
               "fbgemm_gpu/bench/tbe/tbe_inference_benchmark.py.";
    return "";
}

} // namespace

std::string defaultPython()
{
    for (const char* name : {"python3", "python"}) {
        if (findProgram(name))
            return name;
    }
    return projectPython().value_or("python3").string();
}

std::vector<std::string> externalCommand(const ExternalScript& script, const Experiment& experiment,
                                         const Configuration& configuration)
{
    std::vector<std::string> command{script.python, script.path, script.subcommand};
    if (configuration.threads > 1)
        command.insert(command.begin(),
                       {"env", fmt::format("FBGEMM_TBE_MAX_NUM_THREADS={}", configuration.threads)});
    const auto add = [&](const char* flag, const auto& value) {
        command.emplace_back(flag);
        command.push_back(fmt::format("{}", value));
    };
    const auto addForEachTable = [&](const char* flag, const auto& valueOf) {
        std::vector<std::int64_t> values(experiment.shapes.size());
        std::ranges::transform(experiment.shapes, values.begin(), valueOf);
        add(flag, fmt::to_string(fmt::join(values, ",")));
    };
    add("--batch-size", configuration.batchSize);
    // Given one bag size, the script would make requests for the first table alone.
    addForEachTable("--bag-size-list",
                    [&](const Shape& shape) { return shape.bagSize.value_or(configuration.bagSize); });
    addForEachTable("--embedding-dim-list", &Shape::dim);
    addForEachTable("--num-embeddings-list", &Shape::rows);
    add("--weights-precision", nameOf(configuration.precision));
    add("--output-dtype", experiment.outputName);
    add("--warmup-runs", experiment.warmupRuns);
    add("--runs-of-iters", experiment.warmupRuns + experiment.testRuns);

    // The script's own defaults go unsaid, since other subcommands lack some of these options.
    if (experiment.iterations)
        add("--iters", *experiment.iterations);
    if (experiment.pooling != Pooling::Sum)
        add("--pooling", nameOf(experiment.pooling));
    if (experiment.distribution.alpha > 1)
        add("--alpha", experiment.distribution.alpha);
    if (experiment.distribution.reuse > 0)
        add("--reuse", experiment.distribution.reuse);
    if (configuration.precision == WeightType::Fp8) {
        add("--fp8-exponent-bits", experiment.fp8.exponentBits);
        add("--fp8-exponent-bias", experiment.fp8.exponentBias);
    }
    if (experiment.distribution.weighted)
        command.emplace_back("--weighted");
    if (!script.useGpu)
        command.emplace_back("--use-cpu");
    return command;
}

std::optional<std::string> externalInstructionSet(const ExternalScript& script, const Heartbeat& heartbeat)
{
    // Importing PyTorch takes seconds, which another library's script need not wait for.
    if (InputFile(script.path).read().find("fbgemm_gpu") == std::string::npos)
        return std::nullopt;
    ChildProcess child(
        pythonOptions({script.python, "-c", instructionSetQuestion, std::string(answerPrefix)}));
    child.closeInput();
    while (!child.outputEnded()) {
        heartbeat();
        const auto line = child.readLine(std::chrono::milliseconds(100));
        if (line && line->text.starts_with(answerPrefix))
            return line->text.substr(answerPrefix.size());
    }
    return std::nullopt;
}

std::optional<ResultLine> parseResultLine(std::string_view line)
{
    const auto bandwidth = numberBetween(line, "BW:", "GB/s");
    const auto microseconds = numberBetween(line, "Time:", "us");
    const auto iteration = numberBetween(line, "Iteration ", ":");
    if (!bandwidth || !microseconds)
        return std::nullopt;
    if (iteration && *iteration >= 0 && *iteration < 1e9)
        return ResultLine{static_cast<int>(*iteration), *microseconds / 1e6, *bandwidth};
    if (line.find("Average of all iterations:") != std::string_view::npos)
        return ResultLine{std::nullopt, *microseconds / 1e6, *bandwidth};
    return std::nullopt;
}

void runExternal(const ExternalScript& script, const Experiment& experiment,
                 const Configuration& configuration, const std::function<void(const std::string&)>& onLine,
                 const Heartbeat& heartbeat)
{
    ChildProcess child(pythonOptions(externalCommand(script, experiment, configuration)));
    child.closeInput();

    // The two streams arrive in any order, so an error's last line wins over ordinary output.
    std::string lastLine;
    bool hasErrorLine = false;
    while (!child.outputEnded()) {
        heartbeat();
        if (const auto line = child.readLine(std::chrono::milliseconds(100))) {
            onLine(line->text);
            if (!trimmed(line->text).empty() && (line->fromStandardError || !hasErrorLine)) {
                lastLine = line->text;
                hasErrorLine = line->fromStandardError;
            }
        }
    }
    const ExitStatus status = child.wait();
    if (!status.succeeded())
        runFailed("{} ended with {}. Its last line was \"{}\".{}", script.path, status.describe(), lastLine,
                  adviceOn(lastLine));
}

} // namespace tensorbench::embedding
