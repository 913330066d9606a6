// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/kernels/kernel.h"

#ifdef __x86_64__

#include "core/embedding/kernels/vector_rows.h"

namespace tensorbench::embedding {
namespace {

constexpr int mostVectors = 16;

/// Pools bags in blocks of `Vectors` × 8 columns. Rows in flight are limited by the instructions that the
/// processor can hold, so every instruction saved here also hides more of the wait for memory.
template <WeightType Type, int Vectors, bool Weighted>
class VectorKernel {
public:
    static bool run(const KernelTask& task)
    {
        return task.stream.prefetch == Prefetch::Transient ? poolBags<Prefetch::Transient>(task)
                                                           : poolBags<Prefetch::Keep>(task);
    }

private:
    using Sums = VectorSums<Type, Vectors, Weighted>;
    static constexpr int blockColumns = Vectors * lanes;
    static constexpr int blockBytes = rowBytes(Type, blockColumns);
    static constexpr bool takesSeveralBlocks = Vectors > mostVectors / 2;

    TENSORBENCH_AVX2_INLINE explicit VectorKernel(const KernelTask& task)
        : m_decode(task.fp8), m_stream(task.stream), m_rowCount(task.rowCount), m_weights(task.weights)
    {
        // Unless a row is exactly one block, a block may end anywhere.
        m_stream.straddles |= m_stream.stride > cacheLineBytes && m_stream.stride != blockBytes;
    }

    template <Prefetch Mode>
    TENSORBENCH_AVX2 static bool poolBags(const KernelTask& task)
    {
        const VectorKernel kernel(task);
        const bool pooled = task.pooling != Pooling::None;
        std::ptrdiff_t begin = task.offsets[0];
        const std::ptrdiff_t last = task.offsets[task.bagCount];
        const std::ptrdiff_t bags = pooled ? task.bagCount : last - begin;
        const std::ptrdiff_t stop = task.stream.start<Mode>(begin, last);
        for (std::ptrdiff_t bag = 0; bag < bags; ++bag) {
            const std::ptrdiff_t end = pooled ? task.offsets[bag + 1] : begin + 1;
            kernel.m_stream.askForIndices(end);
            if (begin <= stop && stop < end) [[unlikely]]
                task.stream.finish<Mode>(stop, last);
            const std::ptrdiff_t middle = std::clamp(stop, begin, end);
            for (int column = 0; column < (takesSeveralBlocks ? task.dim : 1); column += blockColumns) {
                const std::size_t offset = static_cast<std::size_t>(column) / lanes * bitsOf(Type);
                Sums sums;
                if (!kernel.template addRows<Mode>(begin, middle, offset, sums) ||
                    !kernel.template addRows<Prefetch::None>(middle, end, offset, sums))
                    return false;
                store(task, kernel.m_decode, sums, end - begin, column,
                      task.output + bag * task.outputStride);
            }
            begin = end;
        }
        return true;
    }

    template <Prefetch Mode>
    TENSORBENCH_AVX2_INLINE bool addRows(std::ptrdiff_t position, std::ptrdiff_t end, std::size_t offset,
                                         Sums& sums) const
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
    TENSORBENCH_AVX2_INLINE bool addRow(std::ptrdiff_t position, std::size_t offset, Sums& sums) const
    {
        m_stream.lookAhead<Mode>(position, offset, blockBytes);
        if (static_cast<std::uint32_t>(m_stream.indices[position]) >= m_rowCount) [[unlikely]]
            return false;
        const std::uint8_t* const row = m_stream.row(position);
        const std::uint8_t* block = row + offset;
        // GCC would otherwise hoist an address for every vector out of the loop, and run out of registers.
        if constexpr (Vectors > 2)
            asm("" : "+r"(block));
        sums.add(m_decode, takesSeveralBlocks ? row : block, block,
                 Weighted ? m_weights + position : nullptr);
        return true;
    }

    TENSORBENCH_AVX2_INLINE static void store(const KernelTask& task, const VectorDecoder<Type>& decode,
                                              const Sums& sums, std::ptrdiff_t bagSize, int column,
                                              std::uint8_t* output)
    {
        __m256 values[Vectors];
#pragma GCC unroll 16
        for (int vector = 0; vector < Vectors; ++vector)
            values[vector] = sums.result(decode, vector);
        if (task.pooling == Pooling::Mean && bagSize > 0) {
            const __m256 factor = _mm256_set1_ps(1 / static_cast<float>(bagSize));
#pragma GCC unroll 16
            for (__m256& value : values)
                value = _mm256_mul_ps(value, factor);
        }

        const int valueBytes = bytesOf(task.outputType);
        const int columnsLeft = task.dim - column;
        alignas(32) std::uint8_t partial[sizeof values];
        const bool whole = columnsLeft >= blockColumns;
        storeVectors(values, task.outputType, whole ? output + column * valueBytes : partial);
        if (!whole)
            memcpy(output + column * valueBytes, partial, static_cast<std::size_t>(columnsLeft) * valueBytes);
    }

    VectorDecoder<Type> m_decode;
    RowStream m_stream;
    std::uint32_t m_rowCount;
    const float* m_weights;
};

template <WeightType Type, bool Weighted>
Kernel kernelForWidth(int dim)
{
    // A wide row is cut into equal blocks, so that the last wastes little.
    const int vectors = (dim + lanes - 1) / lanes;
    const int blocks = (vectors + mostVectors - 1) / mostVectors;
    const int perBlock = (vectors + blocks - 1) / blocks;
    if (perBlock <= 1)
        return VectorKernel<Type, 1, Weighted>::run;
    if (perBlock <= 2)
        return VectorKernel<Type, 2, Weighted>::run;
    if (perBlock <= 4)
        return VectorKernel<Type, 4, Weighted>::run;
    if (perBlock <= 8)
        return VectorKernel<Type, 8, Weighted>::run;
    if (perBlock <= 12)
        return VectorKernel<Type, 12, Weighted>::run;
    return VectorKernel<Type, mostVectors, Weighted>::run;
}

} // namespace

Kernel avx2Kernel(RowFormat format, int dim, bool weighted)
{
    const bool supported =
        __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("f16c");
    if (!supported || (format.type == WeightType::Fp8 && format.fp8.exponentBits > 4))
        return nullptr;
    return withWeightType(format.type, [&]<WeightType Type>(WeightTag<Type>) {
        return weighted ? kernelForWidth<Type, true>(dim) : kernelForWidth<Type, false>(dim);
    });
}

} // namespace tensorbench::embedding

#else

tensorbench::embedding::Kernel tensorbench::embedding::avx2Kernel(RowFormat, int, bool)
{
    return nullptr;
}

#endif
