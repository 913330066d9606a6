// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <string>
#include <vector>

namespace tensorbench::ui {

/// How an axis is marked.
struct Scale {
    std::string unit;
    bool logarithmic = false;
    bool onlyIntegers = false;
    bool powersOfTwo = false;
};

/// True for a unit that tick labels carry, with a prefix. Any other belongs in the axis title.
bool isScaledUnit(const std::string& unit);
/// About `wanted` round values within the range: round in GiB where the unit is bytes.
std::vector<double> roundTicks(const Scale& scale, double lower, double upper, int wanted);
/// As short as they can be while they still differ.
std::vector<std::string> tickLabels(const Scale& scale, const std::vector<double>& ticks);

} // namespace tensorbench::ui
