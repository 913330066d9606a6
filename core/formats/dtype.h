// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace tensorbench {

enum class DType : std::uint8_t {
    Float32,
    Float64,
    Float16,
    BFloat16,
    Float8E4M3FN,
    Float8E5M2,
    Float8E4M3FNUZ,
    Float8E5M2FNUZ,
    Float8E8M0FNU,
    Int8,
    Int16,
    Int32,
    Int64,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    Bool,
    Complex32,
    Complex64,
    Complex128,
    Float4E2M1FNX2, ///< Two values packed in a byte, which conversions read as that byte.
};

struct DTypeInfo {
    DType dtype;
    std::string_view name; ///< PyTorch's: "bfloat16".
    std::size_t size;
    std::string_view safetensorsName; ///< Empty where that format lacks the type.
    std::string_view storageClass;    ///< Empty where PyTorch saves an untyped storage.
};

std::span<const DTypeInfo> allDTypes();
const DTypeInfo& dtypeInfo(DType dtype);
std::string_view dtypeName(DType dtype);
std::size_t dtypeSize(DType dtype);
std::optional<DType> dtypeFromName(std::string_view name);
bool isFloating(DType dtype);
bool isComplex(DType dtype);

/// Reads `values.size()` elements, which need no alignment. A complex number gives its real part.
void toFloat(DType dtype, const std::byte* elements, std::span<float> values);
void toDouble(DType dtype, const std::byte* elements, std::span<double> values);
/// Writes `values.size()` elements. Floating types round to nearest, ties to even; integers saturate.
void fromFloat(DType dtype, std::span<const float> values, std::byte* elements);

} // namespace tensorbench
