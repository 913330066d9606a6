// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/dtype.h"

#include "core/formats/bytes.h"
#include "core/formats/small_floats.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace tensorbench {

namespace {

// In the order of the enumeration.
constexpr std::array dtypes{
    DTypeInfo{DType::Float32, "float32", 4, "F32", "FloatStorage"},
    DTypeInfo{DType::Float64, "float64", 8, "F64", "DoubleStorage"},
    DTypeInfo{DType::Float16, "float16", 2, "F16", "HalfStorage"},
    DTypeInfo{DType::BFloat16, "bfloat16", 2, "BF16", "BFloat16Storage"},
    DTypeInfo{DType::Float8E4M3FN, "float8_e4m3fn", 1, "F8_E4M3", ""},
    DTypeInfo{DType::Float8E5M2, "float8_e5m2", 1, "F8_E5M2", ""},
    DTypeInfo{DType::Float8E4M3FNUZ, "float8_e4m3fnuz", 1, "F8_E4M3FNUZ", ""},
    DTypeInfo{DType::Float8E5M2FNUZ, "float8_e5m2fnuz", 1, "F8_E5M2FNUZ", ""},
    DTypeInfo{DType::Float8E8M0FNU, "float8_e8m0fnu", 1, "F8_E8M0", ""},
    DTypeInfo{DType::Int8, "int8", 1, "I8", "CharStorage"},
    DTypeInfo{DType::Int16, "int16", 2, "I16", "ShortStorage"},
    DTypeInfo{DType::Int32, "int32", 4, "I32", "IntStorage"},
    DTypeInfo{DType::Int64, "int64", 8, "I64", "LongStorage"},
    DTypeInfo{DType::UInt8, "uint8", 1, "U8", "ByteStorage"},
    DTypeInfo{DType::UInt16, "uint16", 2, "U16", ""},
    DTypeInfo{DType::UInt32, "uint32", 4, "U32", ""},
    DTypeInfo{DType::UInt64, "uint64", 8, "U64", ""},
    DTypeInfo{DType::Bool, "bool", 1, "BOOL", "BoolStorage"},
    DTypeInfo{DType::Complex32, "complex32", 4, "", ""},
    DTypeInfo{DType::Complex64, "complex64", 8, "C64", "ComplexFloatStorage"},
    DTypeInfo{DType::Complex128, "complex128", 16, "", "ComplexDoubleStorage"},
    DTypeInfo{DType::Float4E2M1FNX2, "float4_e2m1fn_x2", 1, "", ""},
};

constexpr float notANumber = std::numeric_limits<float>::quiet_NaN();

/// An 8-bit floating type, as the table of its values. They ascend from code 0 to the last finite one.
class Float8Table {
public:
    explicit Float8Table(DType dtype) : m_isSigned(dtype != DType::Float8E8M0FNU)
    {
        for (unsigned code = 0; code < m_values.size(); ++code)
            m_values[code] = decode(dtype, code);
        const std::span positive = std::span(m_values).first(m_isSigned ? 128 : 256);
        m_finiteCount = std::ranges::count_if(positive, [](float value) { return std::isfinite(value); });
        m_nanCode = std::isnan(m_values[0x80]) ? 0x80 : positive.size() - 1;
    }

    float operator()(std::uint8_t code) const { return m_values[code]; }

    /// A number too large for a type without infinities becomes its largest.
    std::uint8_t nearest(float value) const
    {
        if (std::isnan(value))
            return m_nanCode;
        const double magnitude = std::abs(value);
        const float* finite = m_values.data();
        std::size_t code = std::upper_bound(finite + 1, finite + m_finiteCount, magnitude) - finite - 1;
        const bool isLargest = code + 1 == m_finiteCount;
        if (!isLargest || std::isinf(m_values[code + 1])) {
            const double step = isLargest ? finite[code] - finite[code - 1] : finite[code + 1] - finite[code];
            const double middle = finite[code] + step / 2;
            if (magnitude > middle || (magnitude == middle && code % 2 == 1))
                ++code;
        }
        const bool hasSign = m_isSigned && std::signbit(value) && (code | 0x80) != m_nanCode;
        return static_cast<std::uint8_t>(hasSign ? code | 0x80 : code);
    }

private:
    static float decode(DType dtype, unsigned code)
    {
        if (dtype == DType::Float8E8M0FNU)
            return code == 0xFF ? notANumber : std::ldexp(1.0F, static_cast<int>(code) - 127);
        if (dtype == DType::Float8E5M2)
            return halfToFloat(static_cast<std::uint16_t>(code << 8));
        if (dtype == DType::Float8E4M3FN ? (code & 0x7F) == 0x7F : code == 0x80)
            return notANumber;
        const int mantissaBits = dtype == DType::Float8E5M2FNUZ ? 2 : 3;
        const int bias = dtype == DType::Float8E4M3FN ? 7 : 1 << (6 - mantissaBits);
        const int exponent = static_cast<int>((code & 0x7F) >> mantissaBits);
        const unsigned leadingOne = 1U << mantissaBits;
        const unsigned mantissa = (code & (leadingOne - 1)) + (exponent > 0 ? leadingOne : 0);
        const float magnitude =
            std::ldexp(static_cast<float>(mantissa), std::max(exponent, 1) - bias - mantissaBits);
        return code >= 0x80 ? -magnitude : magnitude;
    }

    std::array<float, 256> m_values{};
    bool m_isSigned;
    std::size_t m_finiteCount = 0;
    std::uint8_t m_nanCode = 0;
};

const Float8Table& float8Table(DType dtype)
{
    static const std::array tables{Float8Table(DType::Float8E4M3FN), Float8Table(DType::Float8E5M2),
                                   Float8Table(DType::Float8E4M3FNUZ), Float8Table(DType::Float8E5M2FNUZ),
                                   Float8Table(DType::Float8E8M0FNU)};
    return tables.at(static_cast<std::size_t>(dtype) - static_cast<std::size_t>(DType::Float8E4M3FN));
}

template <typename Integer>
Integer saturate(float value)
{
    using Limits = std::numeric_limits<Integer>;
    if (std::isnan(value))
        return 0;
    if (value >= static_cast<float>(Limits::max()))
        return Limits::max();
    return value <= static_cast<float>(Limits::min()) ? Limits::min() : static_cast<Integer>(value);
}

/// Loops of a fixed length are the ones that compilers vectorise at -O2.
template <typename Step>
inline void forEachIndex(std::size_t count, Step step)
{
    constexpr std::size_t blockLength = 16;
    std::size_t first = 0;
    for (; first + blockLength <= count; first += blockLength) {
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC ivdep
#endif
        for (std::size_t i = 0; i < blockLength; ++i)
            step(first + i);
    }
    for (; first < count; ++first)
        step(first);
}

/// `Parts` is 2 for complex numbers.
template <typename Stored, std::size_t Parts = 1, typename Real, typename Convert = std::identity>
void widen(const std::byte* elements, std::span<Real> values, const Convert& convert = {})
{
    forEachIndex(values.size(), [&](std::size_t i) {
        values[i] = static_cast<Real>(convert(loadUnaligned<Stored>(elements + i * Parts * sizeof(Stored))));
    });
}

template <std::size_t Parts = 1, typename Convert>
void narrow(std::span<const float> values, std::byte* elements, const Convert& convert)
{
    forEachIndex(values.size(), [&](std::size_t i) {
        const std::array<decltype(convert(0.0F)), Parts> element{convert(values[i])};
        std::memcpy(elements + i * sizeof element, &element, sizeof element);
    });
}

template <typename Real>
void toReal(DType dtype, const std::byte* elements, std::span<Real> values)
{
    const auto fromHalf = [](std::uint16_t bits) { return halfToFloat(bits); };
    switch (dtype) {
    case DType::Float32:
        return widen<float>(elements, values);
    case DType::Float64:
        return widen<double>(elements, values);
    case DType::Float16:
        return widen<std::uint16_t>(elements, values, fromHalf);
    case DType::BFloat16:
        return widen<std::uint16_t>(elements, values, [](std::uint16_t bits) { return bfloatToFloat(bits); });
    case DType::Int8:
        return widen<std::int8_t>(elements, values);
    case DType::Int16:
        return widen<std::int16_t>(elements, values);
    case DType::Int32:
        return widen<std::int32_t>(elements, values);
    case DType::Int64:
        return widen<std::int64_t>(elements, values);
    case DType::UInt8:
    case DType::Float4E2M1FNX2:
        return widen<std::uint8_t>(elements, values);
    case DType::UInt16:
        return widen<std::uint16_t>(elements, values);
    case DType::UInt32:
        return widen<std::uint32_t>(elements, values);
    case DType::UInt64:
        return widen<std::uint64_t>(elements, values);
    case DType::Bool:
        return widen<std::uint8_t>(elements, values, [](std::uint8_t byte) { return byte != 0; });
    case DType::Complex32:
        return widen<std::uint16_t, 2>(elements, values, fromHalf);
    case DType::Complex64:
        return widen<float, 2>(elements, values);
    case DType::Complex128:
        return widen<double, 2>(elements, values);
    default:
        return widen<std::uint8_t>(elements, values, float8Table(dtype));
    }
}

} // namespace

std::span<const DTypeInfo> allDTypes()
{
    return dtypes;
}

const DTypeInfo& dtypeInfo(DType dtype)
{
    return dtypes.at(static_cast<std::size_t>(dtype));
}

std::string_view dtypeName(DType dtype)
{
    return dtypeInfo(dtype).name;
}

std::size_t dtypeSize(DType dtype)
{
    return dtypeInfo(dtype).size;
}

std::optional<DType> dtypeFromName(std::string_view name)
{
    const auto found = std::ranges::find(dtypes, name, &DTypeInfo::name);
    return found == dtypes.end() ? std::nullopt : std::optional(found->dtype);
}

bool isFloating(DType dtype)
{
    return dtype <= DType::Float8E8M0FNU;
}

bool isComplex(DType dtype)
{
    return dtype >= DType::Complex32 && dtype <= DType::Complex128;
}

void toFloat(DType dtype, const std::byte* elements, std::span<float> values)
{
    toReal(dtype, elements, values);
}

void toDouble(DType dtype, const std::byte* elements, std::span<double> values)
{
    toReal(dtype, elements, values);
}

void fromFloat(DType dtype, std::span<const float> values, std::byte* elements)
{
    const auto asFloat = [](float value) { return value; };
    const auto asDouble = [](float value) { return double{value}; };
    const auto asHalf = [](float value) { return floatToHalf(value); };
    switch (dtype) {
    case DType::Float32:
        return narrow(values, elements, asFloat);
    case DType::Float64:
        return narrow(values, elements, asDouble);
    case DType::Float16:
        return narrow(values, elements, asHalf);
    case DType::BFloat16:
        return narrow(values, elements, [](float value) { return floatToBfloat(value); });
    case DType::Int8:
        return narrow(values, elements, saturate<std::int8_t>);
    case DType::Int16:
        return narrow(values, elements, saturate<std::int16_t>);
    case DType::Int32:
        return narrow(values, elements, saturate<std::int32_t>);
    case DType::Int64:
        return narrow(values, elements, saturate<std::int64_t>);
    case DType::UInt8:
    case DType::Float4E2M1FNX2:
        return narrow(values, elements, saturate<std::uint8_t>);
    case DType::UInt16:
        return narrow(values, elements, saturate<std::uint16_t>);
    case DType::UInt32:
        return narrow(values, elements, saturate<std::uint32_t>);
    case DType::UInt64:
        return narrow(values, elements, saturate<std::uint64_t>);
    case DType::Bool:
        return narrow(values, elements, [](float value) { return value != 0; });
    case DType::Complex32:
        return narrow<2>(values, elements, asHalf);
    case DType::Complex64:
        return narrow<2>(values, elements, asFloat);
    case DType::Complex128:
        return narrow<2>(values, elements, asDouble);
    default:
        return narrow(values, elements,
                      [&table = float8Table(dtype)](float value) { return table.nearest(value); });
    }
}

} // namespace tensorbench
