// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/job/loaded_module.h"

#include "core/base/errors.h"
#include "core/job/libtorch.h"

#include <dlfcn.h>

namespace tensorbench {

ToolEntry loadModule(const Manifest& tool, const Module& module)
{
    const std::string file = tool.fileOf(module);
    if (!std::filesystem::exists(file))
        badInput("{} is missing, so this build cannot run that part of '{}'.", file, tool.name);
    if (module.needsTorch)
        loadLibTorch();
    void* library = ::dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        badInput("The module of '{}' cannot be loaded: {}. Build it again.", tool.name, ::dlerror());

    const auto version = reinterpret_cast<int (*)()>(::dlsym(library, "tensorbenchPluginVersion"));
    const auto entry = reinterpret_cast<ToolEntry>(::dlsym(library, "tensorbenchPluginRun"));
    if (!version || !entry)
        badInput("{} is not a Tensorbench module: it lacks TENSORBENCH_PLUGIN.", file);
    if (version() > pluginInterfaceVersion) {
        badInput("{} needs plugin interface {}, and this release has {}. Update Tensorbench.", file,
                 version(), pluginInterfaceVersion);
    }
    return entry;
}

} // namespace tensorbench
