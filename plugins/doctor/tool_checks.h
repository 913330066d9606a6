// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "plugins/doctor/check.h"

namespace tensorbench::doctor {

/// The device under test.
struct Subject {
    std::string device;    ///< "cpu" or "cuda:N".
    double capability = 0; ///< Zero if unknown.

    bool isGpu() const { return device != "cpu"; }
    bool lacksBf16() const { return isGpu() && capability > 0 && capability < 8; }
};

/// The most that a check's tensors take on a GPU.
inline constexpr std::int64_t checkTensorBytes = 1 << 30;

/// The sizes of the Llama that the checks train, as keys of its config.
Json llamaSizes(bool isForGpu);

/// The checks that run a tool as a user would, and judge its report. The slowest come first.
std::vector<Check> toolChecks(const Subject& subject);

} // namespace tensorbench::doctor
