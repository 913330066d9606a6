// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/checkpoints/checkpoint.h"

namespace tensorbench::embedding {

/// The members of one saved dict, tuple or TorchRec tensor that holds bags of ids. Absent ones are null.
struct SavedMembers {
    std::string path; ///< Of the container, with a final dot. Empty for the top level.
    const TensorView* ids = nullptr;
    const TensorView* offsets = nullptr;
    const TensorView* lengths = nullptr;
    const TensorView* weights = nullptr;
    /// A tuple's third member, if it holds integers. Meta's published traces have their lengths there.
    const TensorView* third = nullptr;
    /// Maps each sample to its bag, where a feature's repeated bags were removed.
    const TensorView* inverseIndices = nullptr;

    /// The features' names. These and the strides may also stand in a container further out.
    const Json* keys = nullptr;
    /// The batch size of each feature, perhaps for each rank, as a tensor or a list.
    const TensorView* strideTensor = nullptr;
    const Json* strideList = nullptr;
    const Json* stride = nullptr; ///< One batch size for all.

    /// What the ids are called, in lower case: "indices", "values", "_values" in an object, "0" in a tuple.
    std::string idsName{};
};

/// In file order. They point into the checkpoint.
std::vector<SavedMembers> findSavedMembers(const Checkpoint& checkpoint);

} // namespace tensorbench::embedding
