// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/model_source.h"
#include "core/model/native/network.h"

#include <cstdint>

namespace tensorbench {

/// The family's usual initialisation. On the meta device no values are drawn.
WeightSource freshWeights(std::uint64_t seed);
/// Copies of the checkpoint's weights, or fresh ones where the model is only a config.
/// Throws BadInput when the weights disagree with the config.
WeightSource weightsOf(const ModelSource& model, std::uint64_t seed = 0);
/// Like weightsOf(), but uses the mapped file in place where it can. Never train such a network.
WeightSource readOnlyWeightsOf(const ModelSource& model, std::uint64_t seed = 0);

} // namespace tensorbench
