// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// Conversions between float and the 16-bit types. Narrowing rounds to the nearest, ties to even.
// The GPU kernel includes this file, so it uses only std::bit_cast and the integer types.

#include <bit>
#include <cstdint>

namespace tensorbench {

/// The kernels' shortcut. Exact for finite values; infinity and NaN come out as 65536 or more.
inline float finiteHalfToFloat(std::uint32_t half)
{
    return std::bit_cast<float>((half & 0x8000U) << 16 | (half & 0x7FFFU) << 13) * 0x1p112F;
}

inline float halfToFloat(std::uint32_t half)
{
    const std::uint32_t magnitude = (half & 0x7FFFU) << 13;
    std::uint32_t bits = magnitude + ((127U - 15U) << 23); // Change the exponent's bias.
    if (magnitude >= 0x7C00U << 13)
        bits |= 0x7F800000U;
    else if (magnitude < 0x0400U << 13)
        bits = std::bit_cast<std::uint32_t>(static_cast<float>(half & 0x3FFU) * 0x1p-24F);
    return std::bit_cast<float>(bits | (half & 0x8000U) << 16);
}

inline std::uint16_t floatToHalf(float value)
{
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = bits & 0x7FFFFFFFU;
    std::uint32_t half = 0;
    if (magnitude >= 0x47800000U)
        half = magnitude > 0x7F800000U ? 0x7E00U : 0x7C00U;
    else if (magnitude < 0x38800000U) // Floats near 0.5 are spaced like subnormal halves, so adding rounds.
        half = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3F000000U;
    else
        half = (magnitude - 0x38000000U + 0xFFFU + (magnitude >> 13 & 1U)) >> 13;
    return static_cast<std::uint16_t>((bits >> 16 & 0x8000U) | half);
}

inline float bfloatToFloat(std::uint32_t bfloat)
{
    return std::bit_cast<float>(bfloat << 16);
}

inline std::uint16_t floatToBfloat(float value)
{
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const bool isNan = (bits & 0x7FFFFFFFU) > 0x7F800000U;
    return static_cast<std::uint16_t>(isNan ? 0x7FC0U : (bits + 0x7FFFU + (bits >> 16 & 1U)) >> 16);
}

} // namespace tensorbench
