// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/inspection/inventory.h"
#include "core/inspection/value_pieces.h"

namespace tensorbench::inspection {

/// The tensors of one name in two checkpoints, which must outlive the pair. Either may be null.
struct TensorPair {
    std::string name;
    bool isWeight = false;
    const TensorView* first = nullptr;
    const TensorView* second = nullptr;

    bool hasOneShape() const { return first && second && first->shape == second->shape; }
    bool isComparable() const { return hasOneShape() && first->isReadable() && second->isReadable(); }
};

/// Weights pair by the model's own names, however each file nests and wraps them. Training state is paired,
/// by its paths, only if both have some.
std::vector<TensorPair> pairTensors(const Checkpoint& first, const Checkpoint& second);

/// Two NaNs, or equal infinities, are no change. The sums leave out elements that are not finite in both.
struct Difference {
    std::int64_t changedCount = 0;
    double largest = 0; ///< Infinite if only one of two elements is finite.
    double squaredChange = 0;
    double firstSquared = 0;
    double secondSquared = 0;
    double product = 0;

    Difference& operator+=(const Difference& other);
    /// The norm of the change divided by the norm of the first tensor.
    double relative() const;
    std::optional<double> cosine() const;
};

/// The shapes must be equal. The types may differ.
Difference compareValues(const TensorView& first, const TensorView& second, const ScanProgress& progress);

struct MetadataChange {
    std::string key;
    std::optional<Json> first;
    std::optional<Json> second;
};

std::vector<MetadataChange> compareMetadata(const MetadataRows& first, const MetadataRows& second);

} // namespace tensorbench::inspection
