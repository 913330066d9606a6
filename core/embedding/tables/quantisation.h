// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/random.h"
#include "core/embedding/tables/row_format.h"
#include "core/embedding/tables/shapes.h"

#include <span>

namespace tensorbench::embedding {

/// Rounds to the nearest. An integer row spans its own minimum and maximum, as FBGEMM's converter makes it.
void encodeRow(std::span<const float> values, RowFormat format, std::uint8_t* row);
void decodeRow(const std::uint8_t* row, RowFormat format, std::span<float> values);

void drawNormalValues(Random& random, std::span<float> values);

/// The root-mean-square error of tables of normal values stored in this format, relative to the values' own.
double quantisationError(const Shapes& shapes, RowFormat format);

} // namespace tensorbench::embedding
