// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/child_process.h"
#include "core/base/torch_build.h"

#include <functional>
#include <string>
#include <string_view>

// What `doctor` and `setup` say about the installation. Each description throws for a problem.
namespace tensorbench::cli {

std::string describeLibTorch();
/// Looks for PyTorch, and all that set-up installs beside it.
std::string describePython();
std::string describeGpus();
/// For a machine with cards. It is a problem if the build can use none, or another would serve them better.
std::string describeGpuUse(std::string_view user, const TorchBuild& build);

ExitStatus runAndRelay(const ChildProcess::Options& options,
                       const std::function<void(const std::string&)>& onLine);

} // namespace tensorbench::cli
