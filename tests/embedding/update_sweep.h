// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// Checks the kernels of the training update. Like width_sweep.h, it needs no library, so emulators can run
// it.

#include "core/embedding/training/optimizer.h"
#include "core/embedding/training/update_kernel.h"

#include <array>

namespace tensorbench::embedding {

/// Two bags over three rows, of which row 2 is in both and row 1 in none.
inline bool updatesRightly(InstructionSet set, WeightType type, int dim, bool isAdagrad, bool scatters,
                           std::uint8_t* arenaEnd)
{
    constexpr int widest = 320;
    static constexpr std::array<std::int32_t, 3> indices{2, 0, 2}, offsets{0, 2, 3};
    static constexpr std::array<float, 3> weights{0.5, -1.25, 2};
    static constexpr std::array uses{RowUse{2, 0, weights[0], 2}, RowUse{0, 0, weights[1]},
                                     RowUse{2, 1, weights[2]}};
    static constexpr std::array groups{RowGroup{2, 0}, RowGroup{0, 1}};
    const auto before = [&](int position) { return static_cast<float>(position % 17 - 8) / 16; };

    const bool isHalf = type == WeightType::Fp16;
    const int valueBytes = isHalf ? 2 : 4;
    std::uint8_t* const rows = arenaEnd - 3 * dim * valueBytes;
    alignas(64) std::array<float, 3 * widest> gradient{}, packed{}, sums{};
    std::array<float, 3> states{};
    for (int position = 0; position < 3 * dim; ++position) {
        storeOutput(rows, position, isHalf ? OutputType::Fp16 : OutputType::Fp32, before(position));
        gradient[position] = static_cast<float>(position % 13) - 5.5F;
    }
    const UpdateTask task{.rows = rows,
                          .stride = static_cast<std::size_t>(dim * valueBytes),
                          .rowCount = 3,
                          .dim = dim,
                          .states = isAdagrad ? states.data() : nullptr,
                          .bags = {indices.data(), weights.data(), offsets.data(), 2},
                          .gradient = gradient.data(),
                          .gradientStride = static_cast<std::size_t>(dim),
                          .packedGradient = packed.data(),
                          .sums = sums.data()};
    const UpdateKernels kernels = updateKernels(type, dim, set);
    scatters ? kernels.scatter(task) : kernels.gather(task, groups, uses.data());

    for (int row = 0; row < 3; ++row) {
        const auto sumAt = [&](int column) {
            double sum = 0;
            for (const RowUse& use : uses)
                sum += use.row == row ? use.weight * gradient[use.bag * dim + column] : 0;
            return sum;
        };
        double state = 0;
        for (int column = 0; column < dim; ++column)
            state += sumAt(column) * sumAt(column) / dim;
        const double rate =
            isAdagrad ? learningRate / (__builtin_sqrt(state) + adagradEpsilon) : learningRate;
        for (int column = 0; column < dim; ++column) {
            const std::uint8_t* const stored = rows + (row * dim + column) * valueBytes;
            const double actual = isHalf ? halfToFloat(loadAs<std::uint16_t>(stored)) : loadAs<float>(stored);
            const double expected = before(row * dim + column) - rate * sumAt(column);
            if (!(__builtin_fabs(actual - expected) <=
                  1e-6 + (isHalf ? 0x1p-11 * __builtin_fabs(expected) : 0)))
                return false;
        }
    }
    return true;
}

/// The first width up to 300 at which an update is wrong, or 0.
inline int firstWrongUpdate(InstructionSet set, std::uint8_t* arenaEnd)
{
    for (int dim = 1; dim <= 300; dim += dim < 132 ? 1 : 31) {
        for (int variant = 0; variant < 8; ++variant) {
            const WeightType type = variant % 2 == 0 ? WeightType::Fp32 : WeightType::Fp16;
            if (!updatesRightly(set, type, dim, variant / 2 % 2 == 0, variant < 4, arenaEnd))
                return dim;
        }
    }
    return 0;
}

} // namespace tensorbench::embedding
