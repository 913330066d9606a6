// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/allocator/target.h"
#include "core/memory/recipes/settings.h"

// A recipe has two parts. An engine traces the first on one GPU, and the second transforms that trace.
namespace tensorbench::memory {

/// The first part. Settings that differ only in the second give the same.
Settings tracedSettings(Settings settings);
/// The second part, on a trace of the first.
Trace applyRecipe(Trace trace, const Settings& settings, const Target& target);

/// Whether the first part takes more than the native engine has.
bool needsPython(const Settings& settings);
/// Whether real steps use a stand-in that allocates as a GPU library does, but does not compute.
bool usesStandIns(const Settings& settings);
/// The least that a model's weights, gradients and optimizer state can take on one GPU.
double leastBytes(const Settings& settings, std::int64_t parameterCount);

/// The target as one of several GPUs, where NCCL takes memory besides CUDA's context.
Target amongSeveral(Target target);

} // namespace tensorbench::memory
