// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// FBGEMM's row layouts and the output types. NVRTC compiles this too, without a standard library.

#include "core/formats/small_floats.h"

#include <cstdint>
#include <cstring>

namespace tensorbench::embedding {

enum class WeightType { Fp32, Fp16, Fp8, Int8, Int4, Int2, Bf16 };
enum class OutputType { Fp32, Fp16, Bf16, Int8 };
enum class Pooling { Sum, Mean, None };

/// A sign, an exponent and a mantissa, with subnormals and without NaN or infinity.
struct Fp8Format {
    int exponentBits = 4;
    int exponentBias = 7;
};

struct RowFormat {
    WeightType type = WeightType::Fp16;
    Fp8Format fp8{};
};

constexpr int bitsOf(WeightType type)
{
    switch (type) {
    case WeightType::Fp32:
        return 32;
    case WeightType::Fp16:
    case WeightType::Bf16:
        return 16;
    case WeightType::Int4:
        return 4;
    case WeightType::Int2:
        return 2;
    default:
        return 8;
    }
}

constexpr int bytesOf(OutputType type)
{
    if (type == OutputType::Int8)
        return 1;
    return type == OutputType::Fp32 ? 4 : 2;
}

/// Pooled int8 output has an fp32 scale and an fp32 bias after each table's codes.
inline constexpr int int8OutputTrailerBytes = 8;

/// An integer row begins with an fp16 scale and an fp16 bias. Its codes are unsigned, lowest bits first.
constexpr int headerBytes(WeightType type)
{
    return type == WeightType::Int8 || type == WeightType::Int4 || type == WeightType::Int2 ? 4 : 0;
}

constexpr int rowBytes(WeightType type, int dim)
{
    return headerBytes(type) + (dim * bitsOf(type) + 7) / 8;
}

/// Vector kernels read whole registers, so this many bytes must be readable after a table's last row.
inline constexpr int readableSlack = 256;

template <typename T>
T loadAs(const void* source)
{
    T value;
    memcpy(&value, source, sizeof value);
    return value;
}

inline float floatFromBits(std::uint32_t bits)
{
    return loadAs<float>(&bits);
}

inline float fp8ToFloat(std::uint32_t code, Fp8Format format)
{
    const float unbiased = floatFromBits((code & 0x80U) << 24 | (code & 0x7FU) << (16 + format.exponentBits));
    return unbiased * floatFromBits(static_cast<std::uint32_t>(254 - format.exponentBias) << 23);
}

/// Value number `column` of the bytes that follow a row's header, before any scale and bias.
template <WeightType Type>
float storedValue(const std::uint8_t* values, int column, Fp8Format fp8)
{
    if constexpr (Type == WeightType::Fp32) {
        return loadAs<float>(values + 4 * column);
    } else if constexpr (Type == WeightType::Fp16) {
        return finiteHalfToFloat(loadAs<std::uint16_t>(values + 2 * column));
    } else if constexpr (Type == WeightType::Bf16) {
        return bfloatToFloat(loadAs<std::uint16_t>(values + 2 * column));
    } else if constexpr (Type == WeightType::Fp8) {
        return fp8ToFloat(values[column], fp8);
    } else {
        constexpr int bits = bitsOf(Type);
        return static_cast<float>(values[column * bits >> 3] >> (column * bits & 7) & ((1 << bits) - 1));
    }
}

/// For the floating-point types.
inline void storeOutput(void* output, std::int64_t position, OutputType type, float value)
{
    if (type == OutputType::Fp32)
        static_cast<float*>(output)[position] = value;
    else
        static_cast<std::uint16_t*>(output)[position] =
            type == OutputType::Fp16 ? floatToHalf(value) : floatToBfloat(value);
}

template <WeightType Type>
struct WeightTag {
    static constexpr WeightType value = Type;
};

/// Calls `function(WeightTag<type>())`, which makes a type known at run time a template argument.
template <typename Function>
auto withWeightType(WeightType type, Function&& function)
{
    switch (type) {
    case WeightType::Fp32:
        return function(WeightTag<WeightType::Fp32>());
    case WeightType::Fp16:
        return function(WeightTag<WeightType::Fp16>());
    case WeightType::Bf16:
        return function(WeightTag<WeightType::Bf16>());
    case WeightType::Fp8:
        return function(WeightTag<WeightType::Fp8>());
    case WeightType::Int8:
        return function(WeightTag<WeightType::Int8>());
    case WeightType::Int4:
        return function(WeightTag<WeightType::Int4>());
    default:
        return function(WeightTag<WeightType::Int2>());
    }
}

} // namespace tensorbench::embedding
