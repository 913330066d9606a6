// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/kernels/row_stream.h"
#include "core/embedding/tables/row_format.h"

namespace tensorbench::embedding {

/// Consecutive bags of one table.
struct KernelTask {
    RowStream stream;
    std::uint32_t rowCount = 0;
    int dim = 0;
    Fp8Format fp8{};

    const float* weights = nullptr;        ///< The whole batch's, as are the stream's indices.
    const std::int32_t* offsets = nullptr; ///< bagCount + 1 positions. Unpooled, each index between is a bag.
    int bagCount = 0;
    Pooling pooling = Pooling::Sum;

    std::uint8_t* output = nullptr;
    std::int64_t outputStride = 0; ///< In bytes.
    OutputType outputType = OutputType::Fp32;
};

/// Returns false for an index outside the table.
using Kernel = bool (*)(const KernelTask&);

Kernel portableKernel(WeightType type);
/// Null where the processor lacks AVX2, FMA or F16C, and for fp8 with more than 4 exponent bits.
Kernel avx2Kernel(RowFormat format, int dim, bool weighted);
/// Reads a byte of every cache line of every row, and computes nothing.
Kernel gatherKernel(int stride);

} // namespace tensorbench::embedding
