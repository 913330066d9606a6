// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/checkpoints/checkpoint.h"

// Weights that torchao quantised, each of which is saved as several tensors.
namespace tensorbench {

/// The one tensor that the parts of an instance of `className` stand for. `tensor` gives its path and checked
/// shape. It is readable if the class keeps one code for each value.
TensorView joinParts(TensorView tensor, std::string_view className, std::vector<TensorView> parts);

/// In safetensors, "fc.weight" is saved as "fc._weight_qdata" and so on, and described in the header.
void joinFlattenedWeights(Checkpoint& checkpoint);

} // namespace tensorbench
