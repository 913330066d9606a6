// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/timing/kernel_timer.h"
#include "plugins/tree/tree_tool.h"

namespace tensorbench::contraction {

/// The device and settings with which a tree is timed and contracted.
struct Bench {
    ElementType type;
    at::TensorOptions options;
    double memoryBytes = 0;
};

/// Declares the charts of times, so that they come before those of costs.
void startTimeReport(const Job& job);

/// Times the tree's kernels, and returns the estimate for all slices, in seconds.
double reportTimes(const Job& job, const Study& study, const Bench& bench);

} // namespace tensorbench::contraction
