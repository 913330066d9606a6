// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/experiment.h"

#include <tensorbench/plugin.h>

namespace tensorbench::embedding {

/// Also reports the shapes as they were given, as the table `shapes`, which fills the window's editor.
Experiment readExperiment(const Job& job);

struct GpuWish {
    int index = 0;
    bool isRequired = true;
};

/// From --use-gpu and --device. Nothing for the CPU.
std::optional<GpuWish> gpuWish(const Job& job);
bool wantsPortableKernel(const Job& job);

} // namespace tensorbench::embedding
