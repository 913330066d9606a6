// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <filesystem>
#include <optional>
#include <string>

// Where the program's files are. All is found from the running executable, so a tree can be moved.
namespace tensorbench {

std::string programVersion();
std::optional<std::string> environmentVariable(const char* name);

std::filesystem::path programFolder();   ///< Holds tensorbench and tensorbench-gui.
std::filesystem::path resourcesFolder(); ///< The source tree's resources/.
std::filesystem::path builtInPluginsFolder();
std::filesystem::path pythonPackagesFolder(); ///< Holds the package `tensorbench`.
std::filesystem::path userDataFolder();       ///< $XDG_DATA_HOME/tensorbench
std::filesystem::path userConfigFolder();     ///< $XDG_CONFIG_HOME/tensorbench

/// The interpreter of the virtual environment that set-up made, which has PyTorch.
std::optional<std::filesystem::path> projectPython();

} // namespace tensorbench
