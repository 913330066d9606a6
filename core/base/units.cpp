// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/units.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <span>

namespace tensorbench {
namespace {

constexpr std::array decimalPrefixes{"", "k", "M", "G", "T", "P", "E"};
constexpr std::array binaryPrefixes{"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};

std::string withUnit(const std::string& number, std::string_view unit)
{
    return unit.empty() ? number : fmt::format("{} {}", number, unit);
}

std::string withPrefix(double value, double base, std::span<const char* const> prefixes,
                       std::string_view unit)
{
    double scaled = value;
    for (const char* prefix : prefixes) {
        if (std::abs(scaled) < 999.5)
            return withUnit(fmt::format("{:.3g}", scaled), fmt::format("{}{}", prefix, unit));
        scaled /= base;
    }
    return withUnit(fmt::format("{:.3g}", value), unit);
}

std::string plainNumber(double value)
{
    const double size = std::abs(value);
    if (size < 1e15 && (value == std::trunc(value) || size >= 1e4))
        return fmt::format("{:.0f}", value);
    return size >= 1e-3 ? fmt::format("{:.5g}", value) : fmt::format("{:.3g}", value);
}

template <typename Number>
std::optional<Number> parseWhole(std::string_view text)
{
    text = trimmed(text);
    if (text.starts_with('+') && !text.starts_with("+-"))
        text.remove_prefix(1);
    Number value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size())
        return std::nullopt;
    return value;
}

/// Splits "24 GiB" into its number and its lower-case suffix.
std::pair<std::optional<double>, std::string> numberAndSuffix(std::string_view text)
{
    const auto end = text.find_last_of("0123456789.") + 1;
    const std::string suffix = replaceAll(replaceAll(text.substr(end), "\u00A0", ""), "\u202F", "");
    return {parseNumber(replaceAll(text.substr(0, end), "_", "")), lowerCase(trimmed(suffix))};
}

std::optional<std::int64_t> nearestInteger(double value)
{
    if (std::isnan(value) || std::abs(value) >= 0x1p63)
        return std::nullopt;
    return std::llround(value);
}

} // namespace

std::string formatBytes(double bytes)
{
    return withPrefix(bytes, 1024, binaryPrefixes, "B");
}

std::string formatCount(double count)
{
    return withPrefix(count, 1000, decimalPrefixes, "");
}

std::string formatSeconds(double seconds)
{
    const double size = std::abs(seconds);
    if (size == 0 || !std::isfinite(size))
        return fmt::format("{} s", seconds);
    if (size < 0.9995e-6)
        return fmt::format("{:.3g} ns", seconds * 1e9);
    if (size < 0.9995e-3)
        return fmt::format("{:.3g} µs", seconds * 1e6);
    if (size < 0.9995)
        return fmt::format("{:.3g} ms", seconds * 1e3);
    if (seconds < 99.5)
        return fmt::format("{:.3g} s", seconds);

    constexpr double day = 86400;
    constexpr double year = 365.25 * day;
    if (seconds >= 2 * year)
        return fmt::format("{:.3g} years", seconds / year);
    if (seconds >= 2 * day)
        return fmt::format("{:.3g} days", seconds / day);
    const long whole = std::lround(seconds);
    if (whole < 3600)
        return fmt::format("{} min {} s", whole / 60, whole % 60);
    return fmt::format("{} h {} min", whole / 3600, whole % 3600 / 60);
}

std::string formatQuantity(double value, std::string_view unit)
{
    if (unit == "B")
        return formatBytes(value);
    if (unit == "s")
        return formatSeconds(value);
    if (unit == "%" || unit == "×")
        return fmt::format("{:.3g}{}", value, unit);
    if (unit == "B/s" || unit == "FLOP" || unit == "FLOP/s")
        return withPrefix(value, 1000, decimalPrefixes, unit);
    // A rate is measured or estimated, so further digits would be noise.
    if (unit.ends_with("/s"))
        value = parseNumber(fmt::format("{:.3g}", value)).value_or(value);
    return withUnit(plainNumber(value), unit);
}

std::optional<double> parseNumber(std::string_view text)
{
    return parseWhole<double>(text);
}

std::optional<std::int64_t> parseInteger(std::string_view text)
{
    if (const auto exact = parseWhole<std::int64_t>(replaceAll(text, "_", "")))
        return exact;
    const auto [number, suffix] = numberAndSuffix(text);
    const auto power = suffix.empty() ? 0 : std::string_view(" kmgt").find(suffix == "b" ? "g" : suffix);
    if (!number || suffix.size() > 1 || power == std::string_view::npos)
        return std::nullopt;
    const double value = *number * std::pow(1000.0, static_cast<double>(power));
    // "1.1M" is not exact in binary, while "1.5" is no integer.
    if (std::abs(value - std::round(value)) > std::abs(value) * 1e-15)
        return std::nullopt;
    return nearestInteger(value);
}

std::optional<std::int64_t> parseBytes(std::string_view text)
{
    const auto [number, suffix] = numberAndSuffix(text);
    if (!number || *number < 0)
        return std::nullopt;
    if (suffix.empty() || suffix == "b" || suffix == "bytes")
        return parseInteger(text.substr(0, text.find_last_of("0123456789.") + 1));
    const auto prefix = std::string_view("kmgtp").find(suffix[0]);
    const std::string rest = suffix.substr(1);
    if (prefix == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "i" || rest == "ib"))
        return std::nullopt;
    return nearestInteger(*number * std::pow(rest == "b" ? 1000.0 : 1024.0, static_cast<double>(prefix + 1)));
}

} // namespace tensorbench
