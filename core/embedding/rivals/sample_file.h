// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/lookup.h"

#include <filesystem>

namespace tensorbench::embedding {

/// Writes a safetensors file by which another program can check a lookup: `tables.N` as rows of bytes,
/// `indices`, `offsets`, any `weights`, and `output` widened to fp32. It also serves as a trace.
void saveSample(const std::filesystem::path& path, const Problem& problem, const Batch& batch,
                std::span<const float> output, const Heartbeat& heartbeat);

} // namespace tensorbench::embedding
