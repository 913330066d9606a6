// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/checkpoints/checkpoint.h"
#include "core/formats/checkpoints/checkpoint_writer.h"

namespace tensorbench::inspection {

/// Replaces each tensor that cannot be decoded with the codes and scales that store it, as "path.part".
/// Throws BadInput for one whose data is missing.
std::vector<TensorView> exportable(const std::vector<TensorView>& tensors);

/// Writes these tensors of the checkpoint, with its metadata, as one safetensors file. A type that the format
/// lacks is stored as another with the same bytes. Returns how each tensor was stored, in the same order.
std::vector<TensorToWrite> exportTensors(const Checkpoint& checkpoint, const std::vector<TensorView>& tensors,
                                         const std::filesystem::path& path, const WriteProgress& progress);

} // namespace tensorbench::inspection
