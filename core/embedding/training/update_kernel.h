// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/kernels/instruction_set.h"
#include "core/embedding/kernels/row_stream.h"
#include "core/embedding/tables/row_format.h"
#include "core/embedding/training/row_groups.h"

namespace tensorbench::embedding {

/// The kernels pad their rows of gradients to a multiple of at most this many values.
inline constexpr int gradientPadding = 32;
/// The rows whose gradients are summed together hold this many values, unless one row has more.
inline constexpr int updateBlockValues = 512;

constexpr int paddedGradientWidth(int dim)
{
    return (dim + gradientPadding - 1) / gradientPadding * gradientPadding;
}

/// The backward pass and the update of one table.
struct UpdateTask {
    std::uint8_t* rows = nullptr;
    std::size_t stride = 0;
    std::int64_t rowCount = 0;
    int dim = 0;
    float* states = nullptr;            ///< Row-wise Adagrad's. Null for SGD.
    Prefetch prefetch = Prefetch::Keep; ///< Never None.

    TableBags bags{};
    const float* gradient = nullptr; ///< Of the table's first bag.
    std::size_t gradientStride = 0;

    // The thread's own memory, which begins on cache lines.
    float* packedGradient = nullptr; ///< Room for a padded row for each bag.
    float* sums = nullptr;           ///< Zero before and after a call.
};

/// Two ways to the same bits: both sum a row's gradients in the order of the request, and then update it
/// once.
struct UpdateKernels {
    /// Gathers the gradients of each distinct row. `sums` needs room for one block.
    void (*gather)(const UpdateTask&, std::span<const RowGroup>, const RowUse*) = nullptr;
    /// Adds each bag's gradient to its rows' sums, and then updates every row, so it suits a small table.
    /// `sums` needs room for a padded row for each row.
    void (*scatter)(const UpdateTask&) = nullptr;
};

/// `type` is fp32 or fp16.
UpdateKernels updateKernels(WeightType type, int dim, InstructionSet set);

} // namespace tensorbench::embedding
