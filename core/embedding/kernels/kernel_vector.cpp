// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/kernels/highway_targets.h"
#include "core/embedding/kernels/kernel.h"

#include <algorithm>
#include <array>
#include <bit>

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
static_assert(sizeof(Floats) <= readableSlack);

/// A wide row is cut into equal blocks, so that the last repeats little.
int vectorsInBlock(int dim)
{
    const int vectors = (dim + lanes - 1) / lanes;
    const int blocks = (vectors + mostVectors - 1) / mostVectors;
    return (vectors + blocks - 1) / blocks;
}

/// Pools bags in blocks of `Vectors` vectors of columns. Rows in flight are limited by the instructions that
/// the processor can hold, so every instruction saved here also hides more of the wait for memory.
template <typename Decoder, int Vectors, bool Weighted>
class VectorKernel {
public:
    static bool run(const KernelTask& task)
    {
        return task.hasOneRowInEachBag() ? decodeRows(task) : poolBags(task);
    }

private:
    using Sums = VectorSums<Decoder, Vectors, Weighted>;
    static constexpr int blockBytes = rowBytes(Decoder::type, Vectors* lanes);
    static constexpr bool takesSeveralBlocks = Vectors > mostVectors / 2;

    /// The copy of the task stays in registers, whereas a store to the output could change the original.
    HWY_INLINE explicit VectorKernel(const KernelTask& task)
        : m_decode(makeDecoder<Decoder>(task.fp8)),
          m_task(task),
          m_usedVectors(vectorsInBlock(task.dim)),
          m_blockColumns(std::min(task.dim, m_usedVectors * lanes)),
          m_lastColumn(task.dim - m_blockColumns)
    {
        // Unless a row is exactly one block or both are whole lines, a block may end anywhere.
        const std::size_t stride = task.stream.stride;
        m_task.stream.straddles |= stride != blockBytes && (stride | blockBytes) % cacheLineBytes != 0;
    }

    static HWY_NOINLINE bool poolBags(const KernelTask& task)
    {
        const VectorKernel kernel(task);
        std::ptrdiff_t begin = task.offsets[0];
        const std::int32_t* const lastOffset = task.offsets + task.bagCount;
        const std::ptrdiff_t stop = task.stream.start(begin, *lastOffset);
        std::uint8_t* output = task.output;
        for (const std::int32_t* offset = task.offsets; offset != lastOffset; output += task.outputStride) {
            const std::ptrdiff_t end = *++offset;
            kernel.m_task.stream.askForIndices(end);
            std::ptrdiff_t middle = end;
            if (stop < end) {
                middle = std::max(begin, stop);
                if (begin <= stop) [[unlikely]]
                    task.stream.finish(stop, *lastOffset);
            }
            int column = 0;
            do {
                Sums sums;
                if (!kernel.addBag(begin, middle, end, column, sums))
                    return false;
                kernel.store(sums, task.pooling == Pooling::Mean ? end - begin : 1, column, output);
            } while (kernel.moveToNextBlock(column));
            begin = end;
        }
        return true;
    }

    /// Without a loop over each bag, which would cost as much as its one row.
    static HWY_NOINLINE bool decodeRows(const KernelTask& task)
    {
        const VectorKernel kernel(task);
        std::ptrdiff_t position = task.offsets[0];
        const std::ptrdiff_t last = task.offsets[task.bagCount];
        const std::ptrdiff_t stop = task.stream.start(position, last);
        for (std::uint8_t* output = task.output; position < last; ++position, output += task.outputStride) {
            if (position == stop) [[unlikely]]
                task.stream.finish(stop, last);
            int column = 0;
            do {
                if (position < stop)
                    kernel.lookAhead(position, column);
                Sums sums;
                if (!kernel.template addRow<false>(position, column, sums))
                    return false;
                kernel.store(sums, 1, column, output);
            } while (kernel.moveToNextBlock(column));
        }
        return true;
    }

    /// The last block of a wide row overlaps the one before, so that it ends with the row.
    HWY_INLINE bool moveToNextBlock(int& column) const
    {
        if (!takesSeveralBlocks || column == m_lastColumn)
            return false;
        column = std::min(column + m_blockColumns, m_lastColumn);
        return true;
    }

    static constexpr std::size_t bytesBefore(int column)
    {
        return static_cast<std::size_t>(column) * bitsOf(Decoder::type) / 8;
    }

    HWY_INLINE void lookAhead(std::ptrdiff_t position, int column) const
    {
        if (m_task.stream.prefetch == Prefetch::Transient)
            m_task.stream.template lookAhead<Prefetch::Transient>(position, bytesBefore(column), blockBytes);
        else if (m_task.stream.prefetch == Prefetch::SecondLevel)
            m_task.stream.template lookAhead<Prefetch::SecondLevel>(position, bytesBefore(column),
                                                                    blockBytes);
        else
            m_task.stream.template lookAhead<Prefetch::Keep>(position, bytesBefore(column), blockBytes);
    }

    /// Looks ahead until `middle`. That depends on the threads' shares, so it must not change the order of
    /// the sums.
    HWY_INLINE bool addBag(std::ptrdiff_t position, std::ptrdiff_t middle, std::ptrdiff_t end, int column,
                           Sums& sums) const
    {
        // A narrow row has too few sums to hide the latency of an addition, so two rows are summed apart.
        if constexpr (Vectors <= 2) {
            if (position + 1 < end) {
                Sums others;
                if (!addPairs<true>(position, middle, column, sums, others) ||
                    !addPairs<false>(position, end, column, sums, others))
                    return false;
                sums.merge(others);
            }
            return position == end || (position < middle ? addRow<true>(position, column, sums)
                                                         : addRow<false>(position, column, sums));
        } else {
            return addRows<true>(position, middle, column, sums) && addRows<false>(middle, end, column, sums);
        }
    }

    template <bool LooksAhead>
    HWY_INLINE bool addPairs(std::ptrdiff_t& position, std::ptrdiff_t end, int column, Sums& sums,
                             Sums& others) const
    {
        for (; position + 1 < end; position += 2) {
            if (!addRow<LooksAhead>(position, column, sums) ||
                !addRow<LooksAhead>(position + 1, column, others))
                return false;
        }
        return true;
    }

    template <bool LooksAhead>
    HWY_INLINE bool addRows(std::ptrdiff_t position, std::ptrdiff_t end, int column, Sums& sums) const
    {
        for (; position < end; ++position) {
            if (!addRow<LooksAhead>(position, column, sums))
                return false;
        }
        return true;
    }

    template <bool LooksAhead>
    HWY_INLINE bool addRow(std::ptrdiff_t position, int column, Sums& sums) const
    {
        if constexpr (LooksAhead)
            lookAhead(position, column);
        if (static_cast<std::uint32_t>(m_task.stream.indices[position]) >= m_task.rowCount) [[unlikely]]
            return false;
        const std::uint8_t* const row = m_task.stream.row(position);
        const std::uint8_t* const block = Vectors > 2 ? inOneRegister(row + bytesBefore(column)) : row;
        sums.add(m_decode, takesSeveralBlocks ? row : block, block, Weighted ? m_task.weights[position] : 1,
                 m_usedVectors);
        return true;
    }

    HWY_INLINE void store(const Sums& sums, std::ptrdiff_t divisor, int column, std::uint8_t* output) const
    {
        Floats values[Vectors];
#pragma GCC unroll 16
        for (int vector = 0; vector < Vectors; ++vector)
            values[vector] = sums.result(m_decode, vector);
        if (divisor > 1) {
            const Floats factor = hn::Set(floats, 1 / static_cast<float>(divisor));
#pragma GCC unroll 16
            for (Floats& value : values)
                value = hn::Mul(value, factor);
        }
        storeVectors(values, m_blockColumns, m_task.outputType, output + column * bytesOf(m_task.outputType));
    }

    Decoder m_decode;
    KernelTask m_task;
    int m_usedVectors;
    int m_blockColumns;
    int m_lastColumn;
};

/// The smallest block that has `vectors` vectors. For int4 it is even.
template <typename Decoder, bool Weighted, int Size = Decoder::type == WeightType::Int4 ? 2 : 1>
Kernel kernelForBlock(int vectors)
{
    if constexpr (Size < mostVectors) {
        constexpr int step =
            std::max(Decoder::type == WeightType::Int4 ? 2U : 1U, std::bit_floor(unsigned{Size}) / 2);
        if (vectors > Size)
            return kernelForBlock<Decoder, Weighted, Size + step>(vectors);
    }
    return VectorKernel<Decoder, Size, Weighted>::run;
}

template <WeightType Type, bool Weighted>
Kernel kernelForType(const KernelChoice& choice)
{
    const int perBlock = vectorsInBlock(choice.dim);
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
