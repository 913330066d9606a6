// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/kernels/highway_targets.h"
#include "core/embedding/kernels/kernel.h"

#include <algorithm>
#include <type_traits>

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/embedding/kernels/kernel_vector.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

namespace tensorbench::embedding::HWY_NAMESPACE {
namespace {

/// portableKernel() is faster than emulated vectors.
Kernel targetKernel(const KernelChoice&)
{
    return nullptr;
}

} // namespace
} // namespace tensorbench::embedding::HWY_NAMESPACE

#else

#include "core/embedding/kernels/vector_rows.h"

HWY_BEFORE_NAMESPACE();
namespace tensorbench::embedding::HWY_NAMESPACE {
namespace {

/// AVX2 has to keep a few of 16 sums in memory, which measures faster than a second pass over the bag.
constexpr int mostVectors = 16;

/// Pools bags in blocks of `Vectors` vectors of columns. Rows in flight are limited by the instructions that
/// the processor can hold, so every instruction saved here also hides more of the wait for memory.
template <typename Decoder, int Vectors, bool Weighted>
class VectorKernel {
public:
    static bool run(const KernelTask& task)
    {
        const VectorKernel kernel(task);
        const bool pooled = task.pooling != Pooling::None;
        const bool transient = task.stream.prefetch == Prefetch::Transient;
        std::ptrdiff_t begin = task.offsets[0];
        const std::ptrdiff_t last = task.offsets[task.bagCount];
        const std::ptrdiff_t bags = pooled ? task.bagCount : last - begin;
        const std::ptrdiff_t stop = task.stream.start(begin, last);
        // The last block of a wide row overlaps the one before, so that it ends with the row.
        const int lastColumn = takesSeveralBlocks ? std::max(0, task.dim - blockColumns) : 0;
        for (std::ptrdiff_t bag = 0; bag < bags; ++bag) {
            const std::ptrdiff_t end = pooled ? task.offsets[bag + 1] : begin + 1;
            kernel.m_stream.askForIndices(end);
            if (begin <= stop && stop < end) [[unlikely]]
                task.stream.finish(stop, last);
            const std::ptrdiff_t middle = std::clamp(stop, begin, end);
            for (int column = 0;; column = std::min(column + blockColumns, lastColumn)) {
                const std::size_t offset = static_cast<std::size_t>(column) * bitsOf(Decoder::type) / 8;
                Sums sums;
                if (!(transient ? kernel.template addRows<Prefetch::Transient>(begin, middle, offset, sums)
                                : kernel.template addRows<Prefetch::Keep>(begin, middle, offset, sums)) ||
                    !kernel.template addRows<Prefetch::None>(middle, end, offset, sums))
                    return false;
                kernel.store(task, sums, end - begin, column, task.output + bag * task.outputStride);
                if (column == lastColumn)
                    break;
            }
            begin = end;
        }
        return true;
    }

private:
    using Sums = VectorSums<Decoder, Vectors, Weighted>;
    static constexpr int blockColumns = Vectors * lanes;
    static constexpr int blockBytes = rowBytes(Decoder::type, blockColumns);
    static constexpr bool takesSeveralBlocks = Vectors > mostVectors / 2;

    HWY_INLINE explicit VectorKernel(const KernelTask& task)
        : m_decode(makeDecoder<Decoder>(task.fp8)),
          m_stream(task.stream),
          m_rowCount(task.rowCount),
          m_weights(task.weights)
    {
        // Unless a row is exactly one block or both are whole lines, a block may end anywhere.
        m_stream.straddles |=
            m_stream.stride != blockBytes && (m_stream.stride | blockBytes) % cacheLineBytes != 0;
    }

    template <Prefetch Mode>
    HWY_INLINE bool addRows(std::ptrdiff_t position, std::ptrdiff_t end, std::size_t offset, Sums& sums) const
    {
        // A narrow row has too few sums to hide the latency of an addition, so two rows are summed apart.
        if constexpr (Vectors <= 2) {
            if (position + 1 < end) {
                Sums others;
                for (; position + 1 < end; position += 2) {
                    if (!addRow<Mode>(position, offset, sums) || !addRow<Mode>(position + 1, offset, others))
                        return false;
                }
                sums.merge(others);
            }
            return position == end || addRow<Mode>(position, offset, sums);
        } else {
            for (; position < end; ++position) {
                if (!addRow<Mode>(position, offset, sums))
                    return false;
            }
            return true;
        }
    }

    template <Prefetch Mode>
    HWY_INLINE bool addRow(std::ptrdiff_t position, std::size_t offset, Sums& sums) const
    {
        m_stream.lookAhead<Mode>(position, offset, blockBytes);
        if (static_cast<std::uint32_t>(m_stream.indices[position]) >= m_rowCount) [[unlikely]]
            return false;
        const std::uint8_t* const row = m_stream.row(position);
        const std::uint8_t* block = row + offset;
        // GCC would otherwise hoist an address for every vector out of the loop, and run out of registers.
        if constexpr (Vectors > 2)
            asm("" : "+r"(block));
        sums.add(m_decode, takesSeveralBlocks ? row : block, block, Weighted ? m_weights[position] : 1);
        return true;
    }

    HWY_INLINE void store(const KernelTask& task, const Sums& sums, std::ptrdiff_t bagSize, int column,
                          std::uint8_t* output) const
    {
        Floats values[Vectors];
#pragma GCC unroll 16
        for (int vector = 0; vector < Vectors; ++vector)
            values[vector] = sums.result(m_decode, vector);
        if (task.pooling == Pooling::Mean && bagSize > 0) {
            const Floats factor = hn::Set(floats, 1 / static_cast<float>(bagSize));
#pragma GCC unroll 16
            for (Floats& value : values)
                value = hn::Mul(value, factor);
        }
        storeVectors(values, task.dim, task.outputType, output + column * bytesOf(task.outputType));
    }

    Decoder m_decode;
    RowStream m_stream;
    std::uint32_t m_rowCount;
    const float* m_weights;
};

/// The smallest block that has `vectors` vectors. The sizes are 1, 2, 3, 4, 6, 8, 12 and 16, and even for
/// int4.
template <typename Decoder, bool Weighted, int Size = Decoder::type == WeightType::Int4 ? 2 : 1>
Kernel kernelForBlock(int vectors)
{
    if constexpr (Size < mostVectors) {
        constexpr int step =
            std::max(Decoder::type == WeightType::Int4 ? 2U : 1U, std::bit_floor(unsigned{Size}) / 2);
        static_assert(step * sizeof(Floats) <= readableSlack);
        if (vectors > Size)
            return kernelForBlock<Decoder, Weighted, Size + step>(vectors);
    }
    return VectorKernel<Decoder, Size, Weighted>::run;
}

template <WeightType Type, bool Weighted>
Kernel kernelForType(const KernelChoice& choice)
{
    // A wide row is cut into equal blocks, so that the last repeats little.
    const int vectors = (choice.dim + lanes - 1) / lanes;
    const int blocks = (vectors + mostVectors - 1) / mostVectors;
    const int perBlock = (vectors + blocks - 1) / blocks;
    if constexpr (Type == WeightType::Fp8) {
        return kernelForBlock<Fp8Decoder, Weighted>(perBlock);
    } else if constexpr (Type == WeightType::Int2) {
        return kernelForBlock<Int2Decoder, Weighted>(perBlock);
    } else if constexpr (headerBytes(Type) == 0) {
        return kernelForBlock<FloatDecoder<Type>, Weighted>(perBlock);
    } else {
        if (!Weighted && choice.decoding == CodeDecoding::Subnormal)
            return kernelForBlock<ByteDecoder<Type, CodeDecoding::Subnormal>, false>(perBlock);
        return kernelForBlock<ByteDecoder<Type, CodeDecoding::Convert>, Weighted>(perBlock);
    }
}

Kernel targetKernel(const KernelChoice& choice)
{
    return withWeightType(choice.format.type, [&]<WeightType Type>(WeightTag<Type>) {
        return choice.weighted ? kernelForType<Type, true>(choice) : kernelForType<Type, false>(choice);
    });
}

} // namespace
} // namespace tensorbench::embedding::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

#if HWY_ONCE

tensorbench::embedding::Kernel tensorbench::embedding::vectorKernel(InstructionSet set,
                                                                    const KernelChoice& choice)
{
    if (choice.format.type == WeightType::Fp8 && choice.format.fp8.exponentBits > 4)
        return nullptr;
    // Such rows would fill only half of AVX-512's smallest block.
    if (set == InstructionSet::Avx512 && choice.dim <= (choice.format.type == WeightType::Int4 ? 16 : 8))
        set = InstructionSet::Avx2;
    Kernel (*const versions[])(const KernelChoice&) = TENSORBENCH_VERSIONS_OF(targetKernel);
    return versions[static_cast<int>(set)](choice);
}

#endif
