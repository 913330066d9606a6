// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/count.h"

#include <fmt/format.h>

#include <cmath>

namespace tensorbench::contraction {
namespace {

struct Scaled {
    double mantissa = 0;
    int exponent = 0;
};

Scaled scaled(const Count& count)
{
    if (count <= std::numeric_limits<std::uint64_t>::max())
        return {static_cast<double>(count.convert_to<std::uint64_t>()), 0};
    const auto shift = static_cast<unsigned>(msb(count)) - 63;
    const bool isInexact = lsb(count) < shift; // Breaks a tie in the rounding to 53 bits.
    const std::uint64_t top = (count >> shift).convert_to<std::uint64_t>() | std::uint64_t{isInexact};
    return {static_cast<double>(top), static_cast<int>(shift)};
}

} // namespace

Count sizeOf(const Labels& labels, const std::vector<std::int64_t>& sizes)
{
    Count size = 1;
    std::uint64_t pending = 1;
    for (const Label label : labels) {
        const auto factor = static_cast<std::uint64_t>(sizes[label]);
        std::uint64_t product = 0;
        if (__builtin_mul_overflow(pending, factor, &product)) {
            size *= pending;
            product = factor;
        }
        pending = product;
    }
    size *= pending;
    return size;
}

double toDouble(const Count& count)
{
    const auto [mantissa, exponent] = scaled(count);
    return std::ldexp(mantissa, exponent);
}

double ratio(const Count& numerator, const Count& denominator)
{
    const Scaled top = scaled(numerator);
    const Scaled bottom = scaled(denominator);
    return denominator == 0 ? 0 : std::ldexp(top.mantissa / bottom.mantissa, top.exponent - bottom.exponent);
}

double logarithm(const Count& count, double base)
{
    if (const double number = toDouble(count); std::isfinite(number))
        return std::log(number) / std::log(base);
    const auto [mantissa, exponent] = scaled(count);
    return (std::log(mantissa) + exponent * std::log(2.0)) / std::log(base);
}

std::string decimal(const Count& count)
{
    // Most counts fit a machine word, which prints much faster.
    return count <= UINT64_MAX ? std::to_string(count.convert_to<std::uint64_t>()) : count.str();
}

std::string scientific(const Count& count, int decimals)
{
    if (const double number = toDouble(count); std::isfinite(number))
        return fmt::format("{:.{}e}", number, decimals);
    constexpr int keptDigits = 19;
    const std::string digits = decimal(count);
    const std::string head =
        fmt::format("{:.{}e}", static_cast<double>(std::stoull(digits.substr(0, keptDigits))), decimals);
    const std::size_t mark = head.find('+') + 1;
    return head.substr(0, mark) +
           std::to_string(std::stol(head.substr(mark)) + std::ssize(digits) - keptDigits);
}

} // namespace tensorbench::contraction
