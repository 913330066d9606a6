// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/tables/shapes.h"

// The fields of a shape, with their names and ranges: rows (0), width (1) and bag size (2).
namespace tensorbench::embedding {

inline constexpr std::size_t fieldCount = 3;
inline constexpr std::size_t bagSizeField = 2; ///< The only one that is optional, or may have a fraction.
inline constexpr const char* shapesAdvice =
    "Give each table's rows and width, as [[1460, 16], [583, 32]] or one table a line.";

const char* fieldTitle(std::size_t index);
/// "Embedding-Dim (D)" and "embeddingDim" both become "embeddingdim".
std::string bareName(std::string_view name);
std::optional<std::size_t> findField(const std::string& name);
/// As findField(). Other names are ignored, unless they look like a typo of the optional bag size.
std::optional<std::size_t> fieldNamed(const std::string& name, const std::string& place);
/// "M" for "rows (millions)", and nothing for a name without a unit. Throws BadInput for an unknown unit.
std::string suffixOfUnit(const std::string& name, const std::string& place);
/// Throws BadInput, with `place` and `text`, for a value that is missing or out of range.
void setField(Shape& shape, std::size_t index, std::optional<double> value, const std::string& text,
              const std::string& place);

/// Of a header's titles or an object's keys, the one that best stands for the table's name.
std::optional<std::size_t> findNameTitle(const std::vector<std::string>& titles);
/// A name that is only a number becomes "table 7", so that it is not taken for a position or a size.
std::string tableName(std::string_view text);

} // namespace tensorbench::embedding
