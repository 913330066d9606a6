// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/model_config.h"

#include <cstdint>
#include <string>
#include <vector>

namespace tensorbench {

/// A trainable tensor of a built-in model.
struct ParameterSpec {
    std::string name; ///< As in the family's own checkpoints.
    std::vector<std::int64_t> shape;
    /// A fresh tensor is drawn from this normal distribution. Gains and biases have no deviation.
    double mean = 0, deviation = 0;

    std::int64_t elements() const;
};

/// In the order of the family's own module. A tied head is not listed.
std::vector<ParameterSpec> parameterSpecs(const ModelConfig& config);
std::int64_t parameterCount(const ModelConfig& config);

/// "model.layers.3.", "transformer.h.3." or "blocks.3."
std::string layerPrefix(Family family, std::int64_t layer);
std::string towerPrefix(std::int64_t layer);
std::string embeddingName(Family family);

} // namespace tensorbench
