// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/job/libtorch.h"

#include "core/base/errors.h"
#include "core/base/input_file.h"
#include "core/base/installation.h"
#include "core/base/torch_build.h"
#include "core/model/python/interpreter.h"
#include "version.h"

#include <dlfcn.h>

#include <algorithm>

namespace tensorbench {
namespace {

namespace fs = std::filesystem;

bool isRequiredRelease(const fs::path& root)
{
    const fs::path header = root / "include/torch/headeronly/version.h";
    std::error_code ignored;
    return !requiredTorchVersion().empty() && fs::exists(root / "lib/libtorch_cpu.so", ignored) &&
           fs::exists(header, ignored) &&
           readTextFile(header).find('"' + requiredTorchVersion() + '"') != std::string::npos;
}

void addPythonEnvironment(std::vector<fs::path>& roots, const fs::path& environment)
{
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(environment / "lib", ignored)) {
        if (entry.path().filename().string().starts_with("python3"))
            roots.push_back(entry.path() / "site-packages/torch");
    }
}

void loadLibrary(const fs::path& file)
{
    if (!::dlopen(file.c_str(), RTLD_LAZY | RTLD_GLOBAL))
        badInput("LibTorch cannot be loaded: {}. Run `tensorbench setup` to install it afresh.", ::dlerror());
}

} // namespace

std::string requiredTorchVersion()
{
    return TENSORBENCH_TORCH_VERSION;
}

std::optional<fs::path> findLibTorch()
{
    std::vector<fs::path> roots;
    if (const auto root = environmentVariable("TORCH_ROOT"))
        roots.emplace_back(*root);
    roots.push_back(programFolder().parent_path() / "lib/tensorbench/libtorch");
    addPythonEnvironment(roots, userDataFolder() / "venv");
    // Only the interpreter knows its whole path, with lib64, dist-packages, the user's site and PYTHONPATH.
    if (const auto host =
            std::ranges::any_of(roots, isRequiredRelease) ? std::nullopt : models::hostInterpreter()) {
        for (const auto& [name, library] : models::installedLibraries(*host, {"torch"}))
            roots.push_back(library.folder);
    }
    for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
        if (const auto environment = environmentVariable(variable))
            addPythonEnvironment(roots, *environment);
    }
    const auto found = std::ranges::find_if(roots, isRequiredRelease);
    return found == roots.end() ? std::nullopt : std::optional(fs::canonical(*found));
}

bool hasGpuDriver()
{
    return ::dlopen("libcuda.so.1", RTLD_LAZY) != nullptr;
}

void loadLibTorch()
{
    const auto root = findLibTorch();
    if (!root) {
        badInput(
            "This needs LibTorch {0}, which was not found. Run `tensorbench setup` to install it in {1} (a "
            "download of {2}, depending on the GPU), or set TORCH_ROOT to the folder of your own PyTorch "
            "{0}.",
            requiredTorchVersion(), (userDataFolder() / "venv").string(), torchDownloadRange());
    }
    loadLibrary(*root / "lib/libtorch_cpu.so");
    // Loading this is what registers the GPU's operators. It is slow, and of no use without a driver.
    if (const fs::path cuda = *root / "lib/libtorch_cuda.so"; fs::exists(cuda) && hasGpuDriver())
        loadLibrary(cuda);
}

} // namespace tensorbench
