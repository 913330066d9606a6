// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/checkpoints/checkpoint.h"

// The conventions by which training code nests and prefixes a model's weights.
namespace tensorbench {

/// `subtrees` has the paths of real containers, as a flat key such as "model.norm.weight" has dots too.
std::string chooseWeightsRoot(const std::vector<TensorView>& tensors, const std::set<std::string>& subtrees);
std::string findWrapperPrefix(const Checkpoint& checkpoint);

} // namespace tensorbench
