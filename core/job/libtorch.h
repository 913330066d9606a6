// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <filesystem>
#include <optional>
#include <string>

// LibTorch is gigabytes in size, so packages do not hold it and find it at run time.
namespace tensorbench {

/// The release that the modules were compiled against, such as "2.14.1". No other can be loaded.
std::string requiredTorchVersion();

/// The folder of that release, in any build: TORCH_ROOT, the one that the build used, set-up's, that of
/// TENSORBENCH_PYTHON, or the active Python environment's.
std::optional<std::filesystem::path> findLibTorch();

bool hasGpuDriver();

/// Makes LibTorch available to modules that are loaded later. Throws BadInput with the remedy.
void loadLibTorch();

} // namespace tensorbench
