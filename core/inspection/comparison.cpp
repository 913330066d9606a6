// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/inspection/comparison.h"

#include <cmath>
#include <cstring>
#include <map>

namespace tensorbench::inspection {

namespace {

bool hasTrainingState(const Checkpoint& checkpoint)
{
    return std::ranges::any_of(checkpoint.tensors,
                               [&](const TensorView& tensor) { return !checkpoint.isWeight(tensor); });
}

/// Adds one pair of elements to the sums. Returns true if the two differ.
inline bool addChange(Difference& difference, double first, double second)
{
    const double change = second - first;
    if (!std::isfinite(change)) {
        const bool isSame = first == second || (std::isnan(first) && std::isnan(second));
        if (!isSame)
            difference.largest = std::numeric_limits<double>::infinity();
        return !isSame;
    }
    difference.largest = std::max(difference.largest, std::abs(change));
    difference.squaredChange += change * change;
    difference.firstSquared += first * first;
    difference.secondSquared += second * second;
    difference.product += first * second;
    return change != 0;
}

Difference comparePiece(const ValuePieces& first, const ValuePieces& second, bool areLongIntegers)
{
    const auto imaginary = [](const ValuePieces& piece, std::size_t i) {
        return piece.imaginary().empty() ? 0 : piece.imaginary()[i];
    };
    const bool anyComplex = !first.imaginary().empty() || !second.imaginary().empty();
    Difference difference;
    for (std::size_t i = 0; i < first.real().size(); ++i) {
        bool changed = addChange(difference, first.real()[i], second.real()[i]);
        if (anyComplex)
            changed = addChange(difference, imaginary(first, i), imaginary(second, i)) || changed;
        // Doubles cannot tell all 64-bit integers apart.
        if (areLongIntegers)
            changed = std::memcmp(&first.bytes()[8 * i], &second.bytes()[8 * i], 8) != 0;
        difference.changedCount += changed ? 1 : 0;
    }
    return difference;
}

} // namespace

std::vector<TensorPair> pairTensors(const Checkpoint& first, const Checkpoint& second)
{
    const bool withTrainingState = hasTrainingState(first) && hasTrainingState(second);
    std::vector<TensorPair> pairs;
    std::map<std::pair<bool, std::string>, std::size_t> positions;
    const auto add = [&](const Checkpoint& checkpoint, const TensorView* TensorPair::* side) {
        for (const TensorView& tensor : checkpoint.tensors) {
            const bool isWeight = checkpoint.isWeight(tensor);
            if (!isWeight && !withTrainingState)
                continue;
            const std::string name = isWeight ? checkpoint.weightName(tensor) : tensor.path;
            const auto [position, isNew] = positions.emplace(std::pair(isWeight, name), pairs.size());
            (isNew ? pairs.emplace_back(TensorPair{name, isWeight}) : pairs[position->second]).*side =
                &tensor;
        }
    };
    add(first, &TensorPair::first);
    add(second, &TensorPair::second);
    return pairs;
}

Difference& Difference::operator+=(const Difference& other)
{
    changedCount += other.changedCount;
    largest = std::max(largest, other.largest);
    squaredChange += other.squaredChange;
    firstSquared += other.firstSquared;
    secondSquared += other.secondSquared;
    product += other.product;
    return *this;
}

double Difference::relative() const
{
    return squaredChange == 0 ? 0 : std::sqrt(squaredChange / firstSquared);
}

std::optional<double> Difference::cosine() const
{
    const double norms = std::sqrt(firstSquared) * std::sqrt(secondSquared);
    return norms > 0 ? std::optional(std::clamp(product / norms, -1.0, 1.0)) : std::nullopt;
}

Difference compareValues(const TensorView& first, const TensorView& second, const ScanProgress& progress)
{
    const bool areLongIntegers =
        first.dtype == second.dtype && (first.dtype == DType::Int64 || first.dtype == DType::UInt64);
    Difference difference;
    for (ValuePieces left(first, progress), right(second); left.next() && right.next();)
        difference += comparePiece(left, right, areLongIntegers);
    return difference;
}

std::vector<MetadataChange> compareMetadata(const MetadataRows& first, const MetadataRows& second)
{
    // Compare the values as a report stores them, where NaN is a string and so equals itself.
    const auto portable = [](Json value) {
        makePortable(value);
        return value;
    };
    std::map<std::string_view, MetadataChange> byKey;
    for (const auto& [key, value] : first)
        byKey[key].first = portable(value);
    for (const auto& [key, value] : second)
        byKey[key].second = portable(value);
    std::vector<MetadataChange> changes;
    for (auto& [key, change] : byKey) {
        if (change.first != change.second)
            changes.emplace_back(std::move(change)).key = key;
    }
    return changes;
}

} // namespace tensorbench::inspection
