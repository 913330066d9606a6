// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/tables/row_format.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

// FBGEMM's names for the types, in the order of their enumerators.
namespace tensorbench::embedding {

inline constexpr std::array<std::string_view, 7> weightTypeNames{"fp32", "fp16", "fp8", "int8",
                                                                 "int4", "int2", "bf16"};
inline constexpr std::array<std::string_view, 4> outputTypeNames{"fp32", "fp16", "bf16", "int8"};
inline constexpr std::array<std::string_view, 3> poolingNames{"sum", "mean", "none"};

template <typename Enum, std::size_t Count>
std::optional<Enum> named(const std::array<std::string_view, Count>& names, std::string_view name)
{
    const auto found = std::ranges::find(names, name);
    return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

inline std::string nameOf(WeightType type)
{
    return std::string(weightTypeNames.at(static_cast<std::size_t>(type)));
}

inline std::string nameOf(Pooling pooling)
{
    return std::string(poolingNames.at(static_cast<std::size_t>(pooling)));
}

} // namespace tensorbench::embedding
