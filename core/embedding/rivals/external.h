// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/experiment.h"

// Drives FBGEMM's own benchmark script.
namespace tensorbench::embedding {

struct ExternalScript {
    std::string python;
    std::string path;
    std::string subcommand;
    bool useGpu = false;
};

/// The first python3 or python on PATH, which is an active environment's, or else the project's.
std::string defaultPython();

std::vector<std::string> externalCommand(const ExternalScript& script, const Experiment& experiment,
                                         const Configuration& configuration);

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
