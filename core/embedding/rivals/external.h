// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/experiment.h"
#include "core/embedding/lookup.h"

// Drives FBGEMM's own benchmark script.
namespace tensorbench::embedding {

struct ExternalScript {
    std::string python;
    std::string path;
    std::string subcommand;
    bool useGpu = false;
};

/// Set for the script. PyTorch's wheel holds two copies of cpuinfo. Without this variable FBGEMM reads the
/// one that was never initialised, finds no vector instructions, and runs scalar code.
inline constexpr const char* globalSymbolsVariable = "TORCH_USE_RTLD_GLOBAL";

/// The first python3 or python on PATH, which is an active environment's, or else the project's.
std::string defaultPython();

std::vector<std::string> externalCommand(const ExternalScript& script, const Experiment& experiment,
                                         const Configuration& configuration);

/// Asks the script's interpreter which instruction set its FBGEMM uses on the CPU. Nothing if the script does
/// not use fbgemm_gpu, or the question fails.
std::optional<std::string> externalInstructionSet(const ExternalScript& script, const Heartbeat& heartbeat);

struct ResultLine {
    std::optional<int> iteration; ///< Nothing for the average.
    double seconds = 0;
    double gigabytesPerSecond = 0;
};

std::optional<ResultLine> parseResultLine(std::string_view line);

/// Hands over each line of the script's output as it comes, and throws if the script fails.
void runExternal(const ExternalScript& script, const Experiment& experiment,
                 const Configuration& configuration, const std::function<void(const std::string&)>& onLine,
                 const Heartbeat& heartbeat);

} // namespace tensorbench::embedding
