// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/kernels/kernel.h"

#include <algorithm>
#include <array>

namespace tensorbench::embedding {
namespace {

constexpr int portableBlock = 256;
using BlockSums = std::array<float, portableBlock>;

template <WeightType Type>
void addPortableRow(const std::uint8_t* row, float weight, int first, int count, Fp8Format fp8,
                    BlockSums& sums)
{
    constexpr int header = headerBytes(Type);
    const float scale = header > 0 ? weight * finiteHalfToFloat(loadAs<std::uint16_t>(row)) : weight;
    const float bias = header > 0 ? weight * finiteHalfToFloat(loadAs<std::uint16_t>(row + 2)) : 0;
    const std::uint8_t* values = row + header + first * bitsOf(Type) / 8;
    // Groups of a fixed size, which the compiler can vectorise for any processor.
    constexpr int group = 8;
    for (int start = 0; start < count; start += group) {
        std::array<std::uint8_t, bitsOf(Type)> bytes{};
        memcpy(bytes.data(), values + start * bitsOf(Type) / 8, bytes.size());
        for (int column = 0; column < group; ++column)
            sums[start + column] += scale * storedValue<Type>(bytes.data(), column, fp8) + bias;
    }
}

template <WeightType Type>
bool poolPortableBag(const KernelTask& task, std::int32_t begin, std::int32_t end, std::ptrdiff_t stop,
                     std::uint8_t* output)
{
    const float factor =
        task.pooling == Pooling::Mean && end > begin ? 1 / static_cast<float>(end - begin) : 1;
    for (int first = 0; first < task.dim; first += portableBlock) {
        const int count = std::min(portableBlock, task.dim - first);
        BlockSums sums;
        std::fill_n(sums.begin(), (count + 7) / 8 * 8, 0.0F);
        for (std::int32_t position = begin; position < end; ++position) {
            if (position < stop) {
                const std::size_t offset = first * bitsOf(Type) / 8;
                task.stream.lookAhead<Prefetch::Keep>(position, offset, rowBytes(Type, count));
            }
            if (static_cast<std::uint32_t>(task.stream.indices[position]) >= task.rowCount)
                return false;
            addPortableRow<Type>(task.stream.row(position),
                                 task.weights != nullptr ? task.weights[position] : 1, first, count, task.fp8,
                                 sums);
        }
        for (int column = 0; column < count; ++column)
            storeOutput(output, first + column, task.outputType, sums[column] * factor);
    }
    return true;
}

template <WeightType Type>
bool poolPortably(const KernelTask& task)
{
    const bool pooled = task.pooling != Pooling::None;
    const int bags = pooled ? task.bagCount : task.offsets[task.bagCount] - task.offsets[0];
    const std::ptrdiff_t stop = task.stream.start(task.offsets[0], task.offsets[task.bagCount]);
    for (int bag = 0; bag < bags; ++bag) {
        const std::int32_t begin = pooled ? task.offsets[bag] : task.offsets[0] + bag;
        const std::int32_t end = pooled ? task.offsets[bag + 1] : begin + 1;
        if (!poolPortableBag<Type>(task, begin, end, stop, task.output + bag * task.outputStride))
            return false;
    }
    return true;
}

} // namespace

bool copyRows(const KernelTask& task)
{
    const RowStream stream = task.stream;
    const std::ptrdiff_t begin = task.offsets[0];
    const std::ptrdiff_t end = task.offsets[task.bagCount];
    const std::ptrdiff_t stop = task.stream.start(begin, end);
    for (std::ptrdiff_t position = begin; position < end; ++position) {
        if (position < stop)
            stream.lookAhead<Prefetch::Keep>(position, 0, stream.stride);
        if (static_cast<std::uint32_t>(stream.indices[position]) >= task.rowCount)
            return false;
        memcpy(task.output + (position - begin) * task.outputStride, stream.row(position), task.outputStride);
    }
    return true;
}

Kernel portableKernel(WeightType type)
{
    return withWeightType(type,
                          []<WeightType Type>(WeightTag<Type>) -> Kernel { return poolPortably<Type>; });
}

} // namespace tensorbench::embedding
