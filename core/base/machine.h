// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <string>

namespace tensorbench {

/// Memory that can be taken without swapping, within the control group's limit.
std::uint64_t availableMemoryBytes();
/// The same, and within this process's own limit (ulimit -v).
std::uint64_t allocatableBytes();
std::uint64_t totalMemoryBytes();
/// The processors that this process may run on.
int usableProcessorCount();
std::string processorName();

} // namespace tensorbench
