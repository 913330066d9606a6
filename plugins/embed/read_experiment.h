// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/experiment.h"
#include "core/embedding/kernels/instruction_set.h"

#include <tensorbench/plugin.h>

namespace tensorbench::embedding {

/// The shapes as they were given, before any row cap or list of bag sizes.
struct GivenShapes {
    Shapes shapes;
    std::string origin;
};

GivenShapes readShapes(const Job& job);
Experiment readExperiment(const Job& job, const GivenShapes& given);

struct GpuWish {
    int index = 0;
    bool isRequired = true;
};

/// From --use-gpu and --device. Nothing for the CPU.
std::optional<GpuWish> gpuWish(const Job& job);
/// Throws BadInput for one that this processor lacks.
InstructionSet wantedInstructionSet(const Job& job);

} // namespace tensorbench::embedding
