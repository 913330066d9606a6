// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/kernels/instruction_set.h"
#include "core/embedding/kernels/row_stream.h"
#include "core/embedding/tables/row_format.h"

#include <algorithm>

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

    bool hasOneRowInEachBag() const
    {
        const auto differs = [](std::int32_t begin, std::int32_t end) { return end - begin != 1; };
        const std::int32_t* const last = offsets + bagCount + 1;
        return pooling == Pooling::None || std::adjacent_find(offsets, last, differs) == last;
    }
};

/// Returns false for an index outside the table.
using Kernel = bool (*)(const KernelTask&);

/// How the int8 and int4 codes of an unweighted lookup become floats. Both ways give the same sums.
enum class CodeDecoding {
    Convert,
    /// Multiplies the codes' bits as subnormal floats, which saves the conversion. This is very slow on
    /// Intel's processors, and wrong in a thread that treats subnormals as zero.
    Subnormal,
};

struct KernelChoice {
    RowFormat format;
    int dim = 0;
    bool weighted = false;
    CodeDecoding decoding = CodeDecoding::Convert;
};

Kernel portableKernel(WeightType type);
/// The processor must have the instruction set. Null for Portable, and for fp8 with more than 4 exponent
/// bits.
Kernel vectorKernel(InstructionSet set, const KernelChoice& choice);
/// Copies rows as they are stored, without pooling.
bool copyRows(const KernelTask& task);
/// Reads a byte of every cache line of every row, and computes nothing.
Kernel gatherKernel(int stride);

} // namespace tensorbench::embedding
