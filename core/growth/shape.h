// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <vector>

namespace tensorbench::growth {

struct FamilyRules;
struct Naming;

/// Limits the experts of all layers together, since each may have tensors of its own.
inline constexpr std::int64_t maxExpertsInAll = 100'000;

/// What growth needs to know of a model. A size that its family lacks is zero.
struct Shape {
    using Size = std::int64_t Shape::*;

    const FamilyRules* family = nullptr;
    const Naming* naming = nullptr;

    std::int64_t vocabulary = 0, width = 0, layers = 0;
    std::int64_t heads = 0, kvHeads = 0, headDim = 0;
    std::int64_t mlp = 0; ///< The units of the MLP, or of each expert. For TinyLiquid, those of the trunk.
    std::int64_t learnedPositions = 0;
    bool tied = false, attentionBias = false, mlpBias = false;
    bool scalesAttentionByLayer = false;
    double normEps = 0;
    std::int64_t windowPeriod = 1; ///< Sliding and full attention repeat after this many layers.

    // Mixtures of experts
    std::int64_t experts = 0;
    bool hasFusedExperts = false;            ///< All experts of a layer are stored in one tensor.
    std::vector<std::int64_t> denseLayers{}; ///< Layers with a plain MLP of `denseMlp` units.
    std::int64_t denseMlp = 0;

    // Models with a vision tower, which is copied unchanged
    std::int64_t visionWidth = 0, visionParameters = 0;

    // TinyLiquid
    std::int64_t basisGroups = 0, basisSize = 0, mlpRatio = 0, personas = 0;
    std::int64_t towerWidth = 0, towerLayers = 0;
    double ropeTheta = 0;

    bool isTinyLiquid() const { return basisGroups > 0; }
    bool hasTower() const { return towerWidth > 0 && towerLayers > 0; }
    bool headsSpanWidth() const { return heads * headDim == width; }
};

} // namespace tensorbench::growth
