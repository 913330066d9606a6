// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/tensor_view.h"

#include <utility>

namespace tensorbench::models {

/// An entry of a script model's state_dict.
struct WeightSlot {
    std::string name;
    std::vector<std::int64_t> shape;
    std::uint64_t identity = 0; ///< The same for tied tensors.
    bool required = true;       ///< A parameter, as opposed to a buffer.
};

struct WeightMatch {
    std::vector<std::pair<std::string, const TensorView*>> assignments;
    std::vector<std::string> unused;
};

/// Pairs slots with the tensors of the same name, or of that name under more or fewer leading parts.
/// Throws BadInput for a parameter with no tensor, and for a tensor of another shape.
WeightMatch matchWeights(const std::vector<WeightSlot>& slots, const std::vector<TensorView>& tensors,
                         const std::string& script, const std::string& checkpoint);

} // namespace tensorbench::models
