// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/installation.h"

#include "version.h"

#include <cstdlib>

namespace tensorbench {
namespace {

std::filesystem::path userFolder(const char* variable, const char* belowHome)
{
    const std::filesystem::path home = environmentVariable("HOME").value_or(".");
    return std::filesystem::path(environmentVariable(variable).value_or(home / belowHome)) / "tensorbench";
}

} // namespace

std::string programVersion()
{
    return TENSORBENCH_VERSION;
}

std::optional<std::string> environmentVariable(const char* name)
{
    const char* value = std::getenv(name);
    return value && *value ? std::optional<std::string>(value) : std::nullopt;
}

std::filesystem::path programFolder()
{
    return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

std::filesystem::path resourcesFolder()
{
    return programFolder().parent_path() / "share/tensorbench";
}

std::filesystem::path builtInPluginsFolder()
{
    return programFolder().parent_path() / "lib/tensorbench/plugins";
}

std::filesystem::path pythonPackagesFolder()
{
    return programFolder().parent_path() / "lib/tensorbench/python";
}

std::filesystem::path userDataFolder()
{
    return userFolder("XDG_DATA_HOME", ".local/share");
}

std::filesystem::path userConfigFolder()
{
    return userFolder("XDG_CONFIG_HOME", ".config");
}

std::optional<std::filesystem::path> projectPython()
{
    // A build tree links to the environment that it was built against.
    for (const auto& folder : {programFolder().parent_path() / "lib/tensorbench", userDataFolder()}) {
        std::error_code missing;
        const auto environment = std::filesystem::canonical(folder / "venv", missing);
        if (!missing && std::filesystem::exists(environment / "bin/python", missing))
            return environment / "bin/python";
    }
    return std::nullopt;
}

} // namespace tensorbench
