// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// The work of one GPU thread, which NVRTC compiles at run time (cuda_kernel.cpp). It is plain C++, so the
// tests also run it on the CPU.

#include "core/embedding/tables/row_format.h"

namespace tensorbench::embedding {

inline constexpr int chunkColumns = 4;

/// Up to four columns of one table. Rows padded to 16 bytes make each chunk one aligned load.
struct Chunk {
    std::int64_t tableOffset = 0;
    int stride = 0;
    int table = 0;
    int column = 0;
    int columnCount = 0;
    int outputColumn = 0;
};

/// One launch for all tables. A thread pools one chunk for one sample, so its neighbours read the same rows.
struct FusedLookup {
    const std::uint8_t* tables = nullptr;
    const Chunk* chunks = nullptr;
    int chunkCount = 0;
    RowFormat format{};

    const std::int32_t* indices = nullptr;
    const std::int32_t* offsets = nullptr;
    const float* weights = nullptr;
    int batchSize = 0;
    Pooling pooling = Pooling::Sum;

    void* output = nullptr;
    int outputWidth = 0;
    OutputType outputType = OutputType::Fp32;

    std::int64_t threadCount() const { return std::int64_t{batchSize} * chunkCount; }
};

template <int Bytes>
struct alignas(Bytes) AlignedBytes {
    std::uint8_t bytes[Bytes];
};

template <int Bytes>
AlignedBytes<Bytes> loadAligned(const std::uint8_t* source)
{
    return *reinterpret_cast<const AlignedBytes<Bytes>*>(source);
}

template <WeightType Type>
void addChunk(const std::uint8_t* row, int column, float weight, Fp8Format fp8, float (&sums)[chunkColumns])
{
    float scale = weight;
    float bias = 0;
    if constexpr (headerBytes(Type) > 0) {
        const auto header = loadAs<std::uint32_t>(loadAligned<4>(row).bytes);
        scale = weight * finiteHalfToFloat(header & 0xFFFFU);
        bias = weight * finiteHalfToFloat(header >> 16);
    }
    const auto stored =
        loadAligned<chunkColumns * bitsOf(Type) / 8>(row + headerBytes(Type) + column * bitsOf(Type) / 8);
    for (int index = 0; index < chunkColumns; ++index)
        sums[index] += scale * storedValue<Type>(stored.bytes, index, fp8) + bias;
}

template <WeightType Type>
void poolChunk(const FusedLookup& lookup, const Chunk& chunk, std::int32_t begin, std::int32_t end,
               std::int64_t outputRow)
{
    float sums[chunkColumns] = {};
    for (std::int32_t position = begin; position < end; ++position)
        addChunk<Type>(
            lookup.tables + chunk.tableOffset + std::int64_t{lookup.indices[position]} * chunk.stride,
            chunk.column, lookup.weights != nullptr ? lookup.weights[position] : 1, lookup.format.fp8, sums);
    const float factor =
        lookup.pooling == Pooling::Mean && end > begin ? 1 / static_cast<float>(end - begin) : 1;
    for (int index = 0; index < chunkColumns; ++index) {
        if (index < chunk.columnCount)
            storeOutput(lookup.output, outputRow * lookup.outputWidth + chunk.outputColumn + index,
                        lookup.outputType, sums[index] * factor);
    }
}

template <WeightType Type>
void runFusedThread(const FusedLookup& lookup, std::int64_t thread)
{
    if (thread >= lookup.threadCount())
        return;
    const std::int64_t sample = thread / lookup.chunkCount;
    const Chunk chunk = lookup.chunks[thread - sample * lookup.chunkCount];
    const std::int32_t* const bag = lookup.offsets + std::int64_t{chunk.table} * lookup.batchSize + sample;
    const std::int32_t begin = bag[0];
    const std::int32_t end = bag[1];
    if (lookup.pooling != Pooling::None) {
        poolChunk<Type>(lookup, chunk, begin, end, sample);
        return;
    }
    for (std::int32_t position = begin; position < end; ++position)
        poolChunk<Type>(lookup, chunk, position, position + 1, position);
}

} // namespace tensorbench::embedding
