// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// Checks the kernels at every block size, with whole, partial and overlapping blocks. It needs no
// library and no operating system, so that emulators can run it for other processors.

#include "core/embedding/kernels/kernel.h"

#include <array>
#include <optional>

namespace tensorbench::embedding {

inline constexpr std::size_t sweepArenaBytes = 1 << 16;

/// Three bags, of one row each or of several and none, on a table that ends as near to unreadable memory as
/// kernels allow.
class SweepCase {
public:
    static constexpr int widest = 788;

    SweepCase(const KernelChoice& choice, std::uint8_t* arenaEnd, int number, bool singleRows)
        : m_choice(choice),
          m_stride(rowBytes(choice.format.type, choice.dim)),
          m_rows(arenaEnd - readableSlack - rowCount * m_stride),
          m_outputType(static_cast<OutputType>(number % 3)),
          m_prefetch(static_cast<Prefetch>(number / 3 % 3)),
          m_mean(number % 5 == 0),
          m_offsets(singleRows ? std::array{1, 2, 3, 4} : std::array{0, 3, 3, 7})
    {
        std::uint32_t state = number;
        const auto next = [&] { return (state = state * 1664525 + 1013904223) >> 24; };
        const WeightType type = choice.format.type;
        // The top byte of a float is limited, so that it lies between 2^-7 and 8.
        const int floatBytes = bitsOf(type) > 8 ? bitsOf(type) / 8 : 2;
        const bool isHalf = type == WeightType::Fp16 || headerBytes(type) > 0;
        for (int row = 0; row < rowCount; ++row) {
            for (int byte = 0; byte < m_stride; ++byte) {
                const bool isTop =
                    (bitsOf(type) > 8 || byte < headerBytes(type)) && (byte + 1) % floatBytes == 0;
                m_rows[row * m_stride + byte] =
                    isTop ? (next() & (isHalf ? 0x8F : 0x83)) + (isHalf ? 0x20 : 0x3D) : next();
            }
        }
        memset(arenaEnd - readableSlack, 0xFF, readableSlack);
    }

    bool passes(Kernel kernel) const
    {
        // One unused value follows each output row.
        const int outputWidth = m_choice.dim + 1;
        alignas(float) std::array<std::uint8_t, (widest + 1) * (bagCount + 1) * sizeof(float)> output;
        output.fill(untouched);
        KernelTask task{.stream = RowStream(m_rows, m_stride, m_prefetch),
                        .rowCount = rowCount,
                        .dim = m_choice.dim,
                        .weights = m_choice.weighted ? weights.data() : nullptr,
                        .offsets = m_offsets.data(),
                        .bagCount = bagCount,
                        .pooling = m_mean ? Pooling::Mean : Pooling::Sum,
                        .output = output.data(),
                        .outputStride = std::int64_t{outputWidth} * bytesOf(m_outputType),
                        .outputType = m_outputType};
        task.stream.indices = indices.data();
        task.stream.farDistance = 2;
        task.stream.nearDistance = 1;
        if (!kernel(task))
            return false;
        for (int position = 0; position < outputWidth * (bagCount + 1); ++position) {
            const int bag = position / outputWidth;
            const int column = position % outputWidth;
            const std::uint8_t* const stored = &output[position * bytesOf(m_outputType)];
            if (bag < bagCount && column < m_choice.dim ? !isNearSum(stored, bag, column)
                                                        : stored[0] != untouched || stored[1] != untouched)
                return false;
        }
        return true;
    }

private:
    static constexpr int rowCount = 3;
    static constexpr int bagCount = 3;
    static constexpr std::uint8_t untouched = 0xFE;
    static constexpr std::array<std::int32_t, 7> indices{2, 0, 1, 1, 0, 2, 2};
    static constexpr std::array<float, 7> weights{0.5, -1.25, 2, 0.75, 1, -0.5, 3};

    bool isNearSum(const std::uint8_t* stored, int bag, int column) const
    {
        const int header = headerBytes(m_choice.format.type);
        double sum = 0;
        double magnitude = 0;
        for (int position = m_offsets[bag]; position < m_offsets[bag + 1]; ++position) {
            const std::uint8_t* const row = m_rows + indices[position] * m_stride;
            const double weight = (m_choice.weighted ? weights[position] : 1.0) /
                                  (m_mean ? m_offsets[bag + 1] - m_offsets[bag] : 1);
            const double scale = header > 0 ? halfToFloat(loadAs<std::uint16_t>(row)) : 1;
            const double bias = header > 0 ? halfToFloat(loadAs<std::uint16_t>(row + 2)) : 0;
            const double code = withWeightType(m_choice.format.type, [&]<WeightType Type>(WeightTag<Type>) {
                return storedValue<Type>(row + header, column, m_choice.format.fp8);
            });
            sum += weight * (scale * code + bias);
            magnitude += __builtin_fabs(weight) *
                         (__builtin_fabs(scale) * (__builtin_fabs(code) + 1) + __builtin_fabs(bias));
        }
        double actual = loadAs<float>(stored);
        double rounding = 0;
        if (m_outputType != OutputType::Fp32) {
            const bool half = m_outputType == OutputType::Fp16;
            actual = (half ? halfToFloat : bfloatToFloat)(loadAs<std::uint16_t>(stored));
            rounding = half ? 0x1p-11 : 0x1p-8;
        }
        return __builtin_fabs(actual - sum) <= rounding * __builtin_fabs(sum) + 0x1p-20 * magnitude;
    }

    KernelChoice m_choice;
    int m_stride;
    std::uint8_t* m_rows;
    OutputType m_outputType;
    Prefetch m_prefetch;
    bool m_mean;
    std::array<std::int32_t, bagCount + 1> m_offsets;
};

/// The `sweepArenaBytes` before `arenaEnd` must be writable, and the memory after it should be unreadable.
inline std::optional<KernelChoice> firstWrongKernel(InstructionSet set, std::uint8_t* arenaEnd)
{
    int number = 0;
    for (int type = 0; type <= static_cast<int>(WeightType::Bf16); ++type) {
        KernelChoice choice{.format = {static_cast<WeightType>(type)}};
        for (choice.dim = 1; choice.dim <= SweepCase::widest; ++choice.dim) {
            // Every narrow width, and then those around each whole number of the widest vectors.
            const int rest = choice.dim % 16;
            const bool isChosen =
                choice.dim <= 68 ||
                (choice.dim <= 276 ? rest <= 2 || rest == 4 || rest == 15 : choice.dim % 128 == 20);
            if (!isChosen || choice.dim * bitsOf(choice.format.type) % 8 != 0)
                continue;
            ++number;
            for (int variant = 0; variant < 3; ++variant) {
                choice.weighted = variant == 1;
                choice.decoding = variant == 2 ? CodeDecoding::Subnormal : CodeDecoding::Convert;
                const Kernel kernel = set == InstructionSet::Portable ? portableKernel(choice.format.type)
                                                                      : vectorKernel(set, choice);
                if (!SweepCase(choice, arenaEnd, number + variant, false).passes(kernel) ||
                    !SweepCase(choice, arenaEnd, number + variant, true).passes(kernel))
                    return choice;
            }
        }
    }
    return std::nullopt;
}

} // namespace tensorbench::embedding
