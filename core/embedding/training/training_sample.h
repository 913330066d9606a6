// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/training/native_trainer.h"

#include <filesystem>

namespace tensorbench::embedding {

/// Takes one step, and writes a safetensors file by which another program can check it. It holds what
/// saveSample() writes, from before the step, and `gradient` and `updated_tables.N`. Adagrad adds `states.N`
/// and `updated_states.N`. This needs memory for a copy of the tables and states.
void saveTrainingSample(const std::filesystem::path& path, NativeTrainer& trainer, const Problem& problem,
                        const Batch& batch, const std::vector<float>& gradient, const Heartbeat& heartbeat);

} // namespace tensorbench::embedding
