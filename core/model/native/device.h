// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <c10/core/Device.h>

#include <functional>
#include <optional>
#include <string>

namespace tensorbench {

/// chooseGpu() for the LibTorch that is loaded. `warn` hears why "auto" passed over a GPU.
c10::Device chooseDevice(const std::string& name, const std::function<void(const std::string&)>& warn = {});
/// Sets LibTorch's threads, and returns their number. The default is one per usable core.
int useThreads(std::optional<int> threads);
/// "cpu (AMD EPYC 7R32, 2 threads)", "cuda:0"
std::string describeDevice(c10::Device device);

} // namespace tensorbench
