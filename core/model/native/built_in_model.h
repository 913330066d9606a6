// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/native/network.h"
#include "core/model/model.h"

#include <memory>

namespace tensorbench::scripts {

struct BuiltInSettings {
    ModelConfig config;
    /// Gives the same weights each time that it is called.
    std::function<WeightSource()> weights;
    bool pretrained = false;
    c10::Device device = c10::kCPU;
    std::uint64_t seed = 0; ///< For dropout.
};

/// A built-in network in float32, behind the interface that scripts share.
std::unique_ptr<Model> openBuiltInModel(BuiltInSettings settings);

} // namespace tensorbench::scripts
