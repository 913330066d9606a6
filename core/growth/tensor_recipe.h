// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/checkpoints/checkpoint_writer.h"

#include <optional>
#include <string>
#include <vector>

namespace tensorbench::growth {

/// Consecutive rows or columns of a grown tensor: old ones from `source` on, or new ones.
struct Run {
    std::optional<std::int64_t> source;
    std::int64_t length = 0;
};
using Layout = std::vector<Run>;

/// The product of all sizes but the last.
std::int64_t rowsOf(const std::vector<std::int64_t>& shape);

/// The old positions, then new ones.
Layout appended(std::int64_t oldSize, std::int64_t newSize);

/// Random is N(0, 0.02²). RowMean and RowRms are of the row's old values, after scaling.
enum class Fill : std::uint8_t { Zero, One, Random, RowMean, RowRms };

/// How one grown tensor is made from at most one old one. A vector is a single row, and a stack of matrices
/// has the rows of all.
struct TensorRecipe {
    std::string name;
    DType dtype = DType::Float32;
    std::vector<std::int64_t> shape{};
    /// Without a source, every row is new.
    std::optional<TensorView> source{};
    double scale = 1;
    Layout rows{}, columns{};
    Fill newRows = Fill::Zero;
    Fill newColumns = Fill::Zero; ///< Fills the new columns of old rows.
    /// The model adds this to the stored values. The scale and the fills apply to the sum.
    double offset = 0;
};

/// Streams the tensor a few rows at a time. Its random values depend only on the seed and its name.
TensorToWrite tensorFrom(TensorRecipe recipe, std::uint64_t seed);

} // namespace tensorbench::growth
