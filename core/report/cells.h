// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

#include <string_view>

namespace tensorbench {

/// A cell as a number, also where the report had to spell it as a string. NaN for anything else.
double cellNumber(const Json& cell);
/// A cell for people to read: scaled by its unit, and rounded.
std::string displayCell(const Json& cell, std::string_view unit);
/// A cell with every digit.
std::string exactCell(const Json& cell);
/// The column's title, or else its name with spaces and a capital.
std::string columnTitle(const Column& column);

} // namespace tensorbench
