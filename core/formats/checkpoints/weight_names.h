// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/checkpoints/checkpoint.h"

// The conventions by which training code nests and prefixes a model's weights.
namespace tensorbench {

/// Whether a tensor's path marks it as the state of an optimizer, a random generator or the training loop.
bool isNamedAsTrainingState(const TensorView& tensor);

/// `subtrees` holds the paths of the nested containers. Dots alone do not show nesting, because a flat key
/// such as "model.norm.weight" has them too.
std::string chooseWeightsRoot(const std::vector<TensorView>& tensors, const std::set<std::string>& subtrees);
std::string findWrapperPrefix(const Checkpoint& checkpoint);

} // namespace tensorbench
