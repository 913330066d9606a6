// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/lookup.h"
#include "core/formats/checkpoints/checkpoint_writer.h"

#include <filesystem>

namespace tensorbench::embedding {

/// Writes a safetensors file by which another program can check a lookup: `tables.N` as rows of bytes,
/// `indices`, `offsets`, any `weights`, and `output` widened to fp32. It also serves as a trace. `amend` may
/// change the tensors before they are written.
void saveSample(const std::filesystem::path& path, const Problem& problem, const Batch& batch,
                std::span<const float> output, const Heartbeat& heartbeat,
                const std::function<void(std::vector<TensorToWrite>&)>& amend = {});

} // namespace tensorbench::embedding
