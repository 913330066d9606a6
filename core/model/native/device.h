// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <c10/core/Device.h>

#include <optional>
#include <string>

namespace tensorbench {

/// "auto" (a GPU where there is one), "cpu", "cuda" or "cuda:N". Throws BadInput for one that is not there.
c10::Device chooseDevice(const std::string& name);
/// Sets LibTorch's threads, and returns their number. The default is one per usable core.
int useThreads(std::optional<int> threads);
/// "cpu (AMD EPYC 7R32, 2 threads)", "cuda:0"
std::string describeDevice(c10::Device device);

} // namespace tensorbench
