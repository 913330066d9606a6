// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/network.h"

#include <boost/multiprecision/cpp_int.hpp>

namespace tensorbench::contraction {

/// An exact number of elements, bytes or multiply-adds. Real networks pass 2^64 in a single step.
using Count =
    boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>, boost::multiprecision::et_off>;

Count sizeOf(const Labels& labels, const std::vector<std::int64_t>& sizes);

/// The nearest double, or infinity.
double toDouble(const Count& count);
/// Divides, even when the counts overflow a double. Returns zero for a zero denominator.
double ratio(const Count& numerator, const Count& denominator);
/// As Python's math.log(count, base); minus infinity for zero.
double logarithm(const Count& count, double base);

std::string decimal(const Count& count);
/// "1.944000e+04"
std::string scientific(const Count& count, int decimals = 6);

} // namespace tensorbench::contraction
