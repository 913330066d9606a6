// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <bit>
#include <cstdint>

namespace tensorbench {

inline float halfToFloat(std::uint16_t half)
{
    // Shifted into place, the bits are a float that is too small by the difference of the biases.
    const std::uint32_t magnitude = (half & 0x7FFFU) << 13;
    const std::uint32_t sign = (half & 0x8000U) << 16;
    std::uint32_t bits = magnitude + ((127U - 15U) << 23);
    if (magnitude >= 0x7C00U << 13)
        bits |= 0x7F800000U;
    else if (magnitude < 0x0400U << 13)
        bits = std::bit_cast<std::uint32_t>(static_cast<float>(half & 0x3FFU) * 0x1p-24F);
    return std::bit_cast<float>(bits | sign);
}

inline float bfloatToFloat(std::uint16_t bfloat)
{
    return std::bit_cast<float>(std::uint32_t{bfloat} << 16);
}

} // namespace tensorbench
