// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/kernels/int8_output.h"

#include <algorithm>
#include <array>
#include <vector>

namespace tensorbench::embedding {
namespace {

/// The loops below work in groups of a fixed size, which the compiler can vectorise for any processor.
constexpr int quantisedGroup = 16;
constexpr int valuesBeforeQuantising = 4096;

/// Overwrites the values that follow the row, up to a whole group.
void quantiseSums(float* values, int count, std::uint8_t* output)
{
    const int padded = (count + quantisedGroup - 1) / quantisedGroup * quantisedGroup;
    std::fill(values + count, values + padded, values[0]);
    std::array<float, 4> lows{};
    lows.fill(values[0]);
    std::array highs = lows;
    for (int start = 0; start < padded; start += lows.size()) {
        for (std::size_t lane = 0; lane < lows.size(); ++lane) {
            const float value = values[start + lane];
            lows[lane] = lows[lane] < value ? lows[lane] : value;
            highs[lane] = highs[lane] > value ? highs[lane] : value;
        }
    }
    const float lowest = std::ranges::min(lows);
    const float range = std::ranges::max(highs) - lowest;
    const float inverseScale = range > 1e-30F ? 255 / range : 0;

    for (int start = 0; start < count; start += quantisedGroup) {
        std::array<std::uint8_t, quantisedGroup> codes{};
        // Floats from 2^23 on are whole numbers, so the addition rounds, and leaves the code in the low bits.
        for (int lane = 0; lane < quantisedGroup; ++lane)
            codes[lane] =
                std::bit_cast<std::uint32_t>((values[start + lane] - lowest) * inverseScale + 0x1p23F);
        if (count - start >= quantisedGroup)
            memcpy(output + start, codes.data(), quantisedGroup);
        else
            memcpy(output + start, codes.data(), count - start);
    }
    const std::array scaleAndBias{range / 255, lowest};
    memcpy(output + count, scaleAndBias.data(), int8OutputTrailerBytes);
}

} // namespace

bool poolToInt8(Kernel kernel, const KernelTask& task)
{
    const int stride = (task.dim + quantisedGroup - 1) / quantisedGroup * quantisedGroup;
    const int bagsAtOnce = std::max(1, valuesBeforeQuantising / stride);
    thread_local std::vector<float> sums;
    sums.resize(std::max(stride, valuesBeforeQuantising));

    KernelTask part = task;
    part.output = reinterpret_cast<std::uint8_t*>(sums.data());
    part.outputStride = rowBytes(WeightType::Fp32, stride);
    part.outputType = OutputType::Fp32;
    for (int first = 0; first < task.bagCount; first += bagsAtOnce) {
        part.offsets = task.offsets + first;
        part.bagCount = std::min(bagsAtOnce, task.bagCount - first);
        if (!kernel(part))
            return false;
        for (int bag = 0; bag < part.bagCount; ++bag)
            quantiseSums(&sums[bag * stride], task.dim, task.output + (first + bag) * task.outputStride);
    }
    return true;
}

void decodeInt8Output(const std::uint8_t* output, std::span<float> values)
{
    const double scale = loadAs<float>(output + values.size());
    const double bias = loadAs<float>(output + values.size() + sizeof(float));
    for (std::size_t column = 0; column < values.size(); ++column)
        values[column] = static_cast<float>(scale * output[column] + bias);
}

} // namespace tensorbench::embedding
