// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/native/network.h"

// The tiny transformer that `overfit` trains when it is given no model.
namespace tensorbench::overfit {

/// A Llama config: width 32, 2 layers, 2 heads, MLP 64, an untied head.
Json referenceConfig(std::int64_t vocabulary);

/// Weights from a linear congruential generator, so that they are the same on every machine: gains within
/// 0.02 of 1, the rest within 0.08 of 0. Each tensor has its own stream, and `seed` moves them all.
WeightSource referenceWeights(const ModelConfig& config, std::uint64_t seed);

} // namespace tensorbench::overfit
