// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/tables/shapes.h"

#include <functional>
#include <span>

namespace tensorbench::embedding {

/// Just below the int32 limit of the offsets, because the kernels prefetch a few indices ahead.
inline constexpr std::int64_t mostLookupsPerBatch = 2'000'000'000;

/// FBGEMM's form of a request: all the bags of the first table, then those of the next.
struct Batch {
    int size = 0;
    std::vector<std::int32_t> indices;
    std::vector<std::int32_t> offsets{0}; ///< tables × size + 1 positions in `indices`.
    std::vector<float> weights;           ///< One for each index, or none.
    /// Empty unless each table has a batch size of its own. `size` is then the largest, and empty bags pad
    /// the other tables' offsets to it. The padding needs no work, and its part of the output is unspecified.
    std::vector<int> bagCounts{};

    int bagsOf(std::size_t table) const { return bagCounts.empty() ? size : bagCounts[table]; }
    const std::int32_t* offsetsOf(std::size_t table) const { return offsets.data() + table * size; }
    std::span<const std::int32_t> indicesOf(std::size_t table) const
    {
        return {indices.data() + *offsetsOf(table), indices.data() + *offsetsOf(table + 1)};
    }
};

/// Each call gives the next batch.
using RequestSource = std::function<Batch()>;

struct Distribution {
    double alpha = 1; ///< Zipf's exponent. As in FBGEMM, 1 or less means uniform.
    double reuse = 0; ///< The share of positions that repeat the previous batch's index.
    bool weighted = false;
};

/// Every shape must have its bag size set.
RequestSource randomRequests(const Shapes& shapes, int batchSize, Distribution distribution,
                             std::uint64_t seed);

} // namespace tensorbench::embedding
