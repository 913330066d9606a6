// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// CUDA's driver API, loaded at run time so that the build needs no toolkit.

#include "core/base/errors.h"

#include <dlfcn.h>

#include <array>

namespace tensorbench {

/// Throws if the library, and those that it depends on, lack the function. The library stays loaded.
template <typename Signature>
Signature* libraryFunction(const char* library, const char* name)
{
    void* const handle = dlopen(library, RTLD_LAZY);
    void* const function = handle ? dlsym(handle, name) : nullptr;
    if (!function)
        runFailed("{} cannot be loaded: {}.", name, dlerror());
    return reinterpret_cast<Signature*>(function);
}

template <typename Signature>
Signature* driverFunction(const char* name)
{
    return libraryFunction<Signature>("libcuda.so.1", name);
}

inline void checkDriverStatus(const char* function, int status)
{
    if (status == 0)
        return;
    const char* text = nullptr;
    driverFunction<int(int, const char**)>("cuGetErrorString")(status, &text);
    runFailed("The GPU's driver failed in {}: {} ({}).", function, text ? text : "unknown error", status);
}

/// The arguments must have the types of the function's parameters.
template <typename... Arguments>
void callDriver(const char* function, Arguments... arguments)
{
    checkDriverStatus(function, driverFunction<int(Arguments...)>(function)(arguments...));
}

struct GpuModel {
    std::string name;
    int major = 0, minor = 0; ///< The compute capability.
};

/// LibTorch reports these only through the toolkit's headers. Call it after LibTorch has initialised CUDA.
inline GpuModel gpuModel(int index)
{
    constexpr int capabilityMajor = 75, capabilityMinor = 76; // CUdevice_attribute
    int device = 0;
    callDriver("cuDeviceGet", &device, index);
    std::array<char, 256> name{};
    callDriver("cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device);
    GpuModel model{name.data()};
    callDriver("cuDeviceGetAttribute", &model.major, capabilityMajor, device);
    callDriver("cuDeviceGetAttribute", &model.minor, capabilityMinor, device);
    return model;
}

} // namespace tensorbench
