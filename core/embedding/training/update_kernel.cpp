// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/training/update_kernel.h"

#include "core/embedding/kernels/highway_targets.h"
#include "core/embedding/tables/pages.h"
#include "core/embedding/training/optimizer.h"

#include <algorithm>
#include <cmath>

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/embedding/training/update_kernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tensorbench::embedding::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// `FixedDim` is the width of the rows, or 0 if only the task knows it.
template <WeightType Type, int FixedDim>
class RowUpdate {
public:
    static void gather(const UpdateTask& task, std::span<const RowGroup> groups, const RowUse* uses)
    {
        packGradient(task);
        const std::size_t width = widthOf(task);
        const std::size_t blockRows = blockRowsOf(task);
        const float* const gradient = task.packedGradient;
        float* const sums = task.sums;
        const std::size_t rowBytes = dimOf(task) * valueBytes;
        const std::size_t last = groups.size() - 1;
        const std::size_t far = rowsAhead(rowBytes, task.prefetch);
        const std::size_t near = otherLinesAhead(rowBytes, task.prefetch);
        for (std::size_t index = 0; index < std::min(far, groups.size()); ++index)
            prefetchStart(task, groups[index].row);
        for (std::size_t index = 0; index < std::min(near, groups.size()); ++index)
            prefetchRest(task, groups[index].row);

        std::int32_t rows[mostBlockRows];
        for (std::size_t first = 0; first < groups.size(); first += blockRows) {
            const std::size_t count = std::min(blockRows, groups.size() - first);
            for (std::size_t index = 0; index < count; ++index) {
                prefetchStart(task, groups[std::min(first + index + far, last)].row);
                prefetchRest(task, groups[std::min(first + index + near, last)].row);
                const RowGroup group = groups[first + index];
                rows[index] = group.row;
                for (std::size_t column = 0; column < width; column += chunkValues)
                    sumChunk(uses, group.firstUse, gradient + column, width, sums + index * width + column);
            }
            updateRows(task, rows, count, sums);
        }
        std::fill_n(sums, blockRows * width, 0.0F);
    }

    static void scatter(const UpdateTask& task)
    {
        packGradient(task);
        const std::size_t width = widthOf(task);
        for (int bag = 0; bag < task.bags.count; ++bag) {
            for (std::size_t column = 0; column < width; column += chunkValues)
                scatterChunk(task.bags, bag, task.packedGradient + bag * width + column, width,
                             task.sums + column);
        }

        // A row that no bag names has a sum of zero, which changes neither it nor its state.
        const auto rowCount = static_cast<std::size_t>(task.rowCount);
        std::int32_t rows[mostBlockRows];
        for (std::size_t first = 0; first < rowCount; first += blockRowsOf(task)) {
            const std::size_t count = std::min(blockRowsOf(task), rowCount - first);
            for (std::size_t index = 0; index < count; ++index)
                rows[index] = static_cast<std::int32_t>(first + index);
            updateRows(task, rows, count, task.sums + first * width);
            std::fill_n(task.sums + first * width, count * width, 0.0F);
        }
    }

private:
    using Tag = hn::CappedTag<float, FixedDim != 0 ? FixedDim : gradientPadding>;
    using Vector = hn::Vec<Tag>;
    static constexpr int lanes = hn::MaxLanes(Tag());
    /// A chunk is the part of a row that stays in registers.
    static constexpr int chunkValues = std::min(FixedDim != 0 ? FixedDim : gradientPadding, 16 * lanes);
    static constexpr int chunkVectors = chunkValues / lanes;
    static constexpr int mostBlockRows = 32;
    static constexpr int valueBytes = bitsOf(Type) / 8;
    /// Highway's portable conversion to fp16 truncates instead of rounding.
    static constexpr bool storesVectors =
        Type == WeightType::Fp32 || (HWY_TARGET & (HWY_SCALAR | HWY_EMU128)) == 0;

    static HWY_INLINE std::size_t dimOf(const UpdateTask& task)
    {
        return FixedDim != 0 ? FixedDim : task.dim;
    }
    static HWY_INLINE std::size_t widthOf(const UpdateTask& task)
    {
        return FixedDim != 0 ? FixedDim : paddedGradientWidth(task.dim);
    }
    static HWY_INLINE std::size_t blockRowsOf(const UpdateTask& task)
    {
        return std::clamp<std::size_t>(updateBlockValues / widthOf(task), 1, mostBlockRows);
    }

    /// Copies the table's columns of the gradient. In place, they are often a power of two apart, and so
    /// compete for a few sets of the cache.
    static void packGradient(const UpdateTask& task)
    {
        const std::size_t width = widthOf(task);
        for (int bag = 0; bag < task.bags.count; ++bag) {
            const float* const source = task.gradient + bag * task.gradientStride;
            float* const packed = task.packedGradient + bag * width;
            std::size_t column = 0;
            for (; column + lanes <= dimOf(task); column += lanes)
                hn::Store(hn::LoadU(Tag(), source + column), Tag(), packed + column);
            for (; column < width; ++column)
                packed[column] = column < dimOf(task) ? source[column] : 0;
        }
    }

    static HWY_INLINE void prefetchStart(const UpdateTask& task, std::int32_t row)
    {
        prefetchLines(task, row, 0, 1);
        if (task.states != nullptr)
            __builtin_prefetch(task.states + row);
    }

    static HWY_INLINE void prefetchRest(const UpdateTask& task, std::int32_t row)
    {
        // Only rows of other widths can straddle one more line.
        const std::size_t bytes = dimOf(task) * valueBytes;
        prefetchLines(task, row, cacheLineBytes, FixedDim != 0 ? bytes : bytes + cacheLineBytes - 1);
    }

    static HWY_INLINE void prefetchLines(const UpdateTask& task, std::int32_t row, std::size_t begin,
                                         std::size_t end)
    {
        const std::uint8_t* const start = task.rows + row * task.stride;
#pragma GCC unroll 16
        for (std::size_t line = begin; line < end; line += cacheLineBytes) {
            if (task.prefetch == Prefetch::Transient)
                prefetchLine<Prefetch::Transient>(start + line);
            else if (task.prefetch == Prefetch::SecondLevel)
                prefetchLine<Prefetch::SecondLevel>(start + line);
            else
                prefetchLine<Prefetch::Keep>(start + line);
        }
    }

    static HWY_INLINE void sumChunk(const RowUse* uses, std::int32_t use, const float* gradient,
                                    std::size_t width, float* result)
    {
        Vector sums[chunkVectors];
#pragma GCC unroll 16
        for (Vector& sum : sums)
            sum = hn::Zero(Tag());
        do {
            const Vector weight = hn::Set(Tag(), uses[use].weight);
            const float* const values = gradient + uses[use].bag * width;
#pragma GCC unroll 16
            for (int index = 0; index < chunkVectors; ++index)
                sums[index] = hn::MulAdd(weight, hn::Load(Tag(), values + index * lanes), sums[index]);
            use = uses[use].next;
        } while (use != noRowUse);
#pragma GCC unroll 16
        for (int index = 0; index < chunkVectors; ++index)
            hn::Store(sums[index], Tag(), result + index * lanes);
    }

    static HWY_INLINE void scatterChunk(const TableBags bags, int bag, const float* gradient,
                                        std::size_t width, float* sums)
    {
        Vector values[chunkVectors];
#pragma GCC unroll 16
        for (int index = 0; index < chunkVectors; ++index)
            values[index] = hn::Load(Tag(), gradient + index * lanes);
        const float scale = bags.scaleOf(bag);
        for (std::int32_t position = bags.offsets[bag], end = bags.offsets[bag + 1]; position < end;
             ++position) {
            const Vector weight = hn::Set(Tag(), bags.weightAt(position, scale));
            float* const sum = sums + bags.indices[position] * width;
#pragma GCC unroll 16
            for (int index = 0; index < chunkVectors; ++index)
                hn::Store(hn::MulAdd(weight, values[index], hn::Load(Tag(), sum + index * lanes)), Tag(),
                          sum + index * lanes);
        }
    }

    static HWY_INLINE float sumOfSquares(const float* values, std::size_t width)
    {
        constexpr int partCount = std::min(chunkVectors, 4);
        Vector parts[partCount];
#pragma GCC unroll 4
        for (Vector& part : parts)
            part = hn::Zero(Tag());
#pragma GCC unroll 4
        for (std::size_t column = 0; column < width; column += partCount * lanes) {
#pragma GCC unroll 4
            for (int index = 0; index < partCount; ++index) {
                const Vector value = hn::Load(Tag(), values + column + index * lanes);
                parts[index] = hn::MulAdd(value, value, parts[index]);
            }
        }
#pragma GCC unroll 4
        for (int index = 1; index < partCount; ++index)
            parts[0] = hn::Add(parts[0], parts[index]);
        return hn::GetLane(hn::SumOfLanes(Tag(), parts[0]));
    }

    static HWY_INLINE void subtractVector(std::uint8_t* row, Vector rate, Vector sum)
    {
        if constexpr (Type == WeightType::Fp32) {
            auto* const values = reinterpret_cast<float*>(row);
            hn::StoreU(hn::NegMulAdd(rate, sum, hn::LoadU(Tag(), values)), Tag(), values);
        } else {
            const hn::Rebind<hwy::float16_t, Tag> halves;
            auto* const values = reinterpret_cast<hwy::float16_t*>(row);
            const Vector updated = hn::NegMulAdd(rate, sum, hn::PromoteTo(Tag(), hn::LoadU(halves, values)));
            hn::StoreU(hn::DemoteTo(halves, updated), halves, values);
        }
    }

    static HWY_INLINE void subtractRow(std::uint8_t* row, std::size_t dim, float rate, const float* sums)
    {
        std::size_t column = 0;
        if constexpr (storesVectors) {
#pragma GCC unroll 16
            for (; column + lanes <= dim; column += lanes)
                subtractVector(row + column * valueBytes, hn::Set(Tag(), rate),
                               hn::Load(Tag(), sums + column));
        }
        if constexpr (storesVectors && FixedDim != 0)
            return;
        for (; column < dim; ++column) {
            const float value = storedValue<Type>(row, static_cast<int>(column), {}) - rate * sums[column];
            storeOutput(row, column, Type == WeightType::Fp32 ? OutputType::Fp32 : OutputType::Fp16, value);
        }
    }

    /// The rates come first for the whole block, so that the latencies of their roots and divisions overlap.
    /// There is one copy of this code, so that both kernels round alike.
    static HWY_NOINLINE void updateRows(const UpdateTask& task, const std::int32_t* rows, std::size_t count,
                                        const float* sums)
    {
        const std::size_t dim = dimOf(task);
        const std::size_t width = widthOf(task);
        float rates[mostBlockRows];
        if (float* const states = task.states) {
            const float inverseDim = 1 / static_cast<float>(dim);
            for (std::size_t index = 0; index < count; ++index) {
                const float state = states[rows[index]] +=
                    sumOfSquares(sums + index * width, width) * inverseDim;
                rates[index] = learningRate / (std::sqrt(state) + adagradEpsilon);
            }
        } else {
            std::fill_n(rates, mostBlockRows, learningRate);
        }
        std::uint8_t* const table = task.rows;
        const std::size_t stride = task.stride;
        for (std::size_t index = 0; index < count; ++index)
            subtractRow(table + rows[index] * stride, dim, rates[index], sums + index * width);
    }
};

template <WeightType Type, int FixedDim = HWY_TARGET == HWY_SCALAR ? 0 : 128>
UpdateKernels updateKernelsOfWidth(int dim)
{
    if constexpr (FixedDim != 0) {
        if (dim != FixedDim)
            return updateKernelsOfWidth<Type, (FixedDim > 8 ? FixedDim / 2 : 0)>(dim);
    }
    return {RowUpdate<Type, FixedDim>::gather, RowUpdate<Type, FixedDim>::scatter};
}

UpdateKernels targetUpdateKernels(WeightType type, int dim)
{
    return type == WeightType::Fp32 ? updateKernelsOfWidth<WeightType::Fp32>(dim)
                                    : updateKernelsOfWidth<WeightType::Fp16>(dim);
}

} // namespace
} // namespace tensorbench::embedding::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorbench::embedding {

UpdateKernels updateKernels(WeightType type, int dim, InstructionSet set)
{
    UpdateKernels (*const versions[])(WeightType, int) = TENSORBENCH_VERSIONS_OF(targetUpdateKernels);
    return versions[static_cast<int>(set)](type, dim);
}

} // namespace tensorbench::embedding
#endif
