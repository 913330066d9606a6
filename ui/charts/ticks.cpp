// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/ticks.h"

#include "core/base/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tensorbench::ui {
namespace {

constexpr std::size_t mostTicks = 64;

double roundStep(double rough)
{
    const double decade = std::pow(10.0, std::floor(std::log10(rough)));
    const double leading = rough / decade;
    if (leading < 3.5)
        return decade * (leading < 1.5 ? 1 : 2);
    return decade * (leading < 7.5 ? 5 : 10);
}

std::vector<double> linearTicks(const Scale& scale, double lower, double upper, int wanted)
{
    const double rough = (upper - lower) / wanted;
    double step = scale.unit == "B" ? std::exp2(std::round(std::log2(rough))) : roundStep(rough);
    if (scale.onlyIntegers)
        step = std::max(step, 1.0);
    std::vector<double> ticks;
    for (double index = std::ceil(lower / step); index * step <= upper && ticks.size() < mostTicks;)
        ticks.push_back(index++ * step + 0.0); // Adding zero turns -0 into 0.
    return ticks;
}

std::vector<double> logarithmicTicks(const Scale& scale, double lower, double upper, int wanted)
{
    const double base = scale.unit == "B" || scale.powersOfTwo ? 2 : 10;
    const double first = std::log(lower) / std::log(base);
    const double span = std::log(upper) / std::log(base) - first;
    const double stride = std::max(1.0, std::ceil(span / (wanted + 1)));
    std::vector<double> multiples{1};
    if (base == 10 && span * 3 <= wanted + 2)
        multiples = {1, 2, 5};
    else if (base == 10 && span * 2 <= wanted + 1)
        multiples = {1, 3};

    std::vector<double> ticks;
    for (int step = 0; step * stride <= span + stride; ++step) {
        const double power = std::pow(base, (std::floor(first / stride) + step) * stride);
        for (const double multiple : multiples) {
            const double tick = power * multiple;
            if (tick >= lower && tick <= upper && (!scale.onlyIntegers || tick >= 1))
                ticks.push_back(tick);
        }
    }
    return ticks.size() < 2 ? linearTicks(scale, lower, upper, wanted) : ticks;
}

std::string shortLabel(const Scale& scale, double tick, double largest)
{
    if (tick == 0)
        return "0";
    if (isScaledUnit(scale.unit))
        return formatQuantity(tick, scale.unit);
    const bool isLarge = std::abs(tick) >= 1000 && largest >= (scale.powersOfTwo ? 1e6 : 1e4);
    return isLarge ? formatCount(tick) : fmt::format("{:g}", tick);
}

/// For ticks that are too close for three digits: the largest tick's prefix, and as many decimals as it
/// takes.
std::vector<std::string> preciseLabels(const std::string& unit, const std::vector<double>& ticks,
                                       double largest)
{
    const double base = unit == "B" ? 1024 : 1000;
    const bool hasPrefix = isScaledUnit(unit) && unit != "%" && unit != "×";
    const double power = hasPrefix ? std::clamp(std::floor(std::log(largest) / std::log(base)),
                                                unit == "s" ? -3.0 : 0.0, unit == "s" ? 0.0 : 6.0)
                                   : 0;
    const double divisor = std::pow(base, power);
    // The divisor is written as "1 GiB", and the labels take what follows the 1.
    const std::string suffix = isScaledUnit(unit) ? formatQuantity(divisor, unit).substr(1) : "";
    const double step = (ticks[1] - ticks[0]) / divisor;
    const auto decimals = static_cast<int>(std::clamp(std::ceil(-std::log10(step)) + 1, 0.0, 15.0));
    std::vector<std::string> labels;
    labels.reserve(ticks.size());
    for (const double tick : ticks) {
        const double rounded = std::round(tick / divisor * std::pow(10, decimals)) / std::pow(10, decimals);
        labels.push_back(fmt::format("{:.12g}{}", rounded, suffix));
    }
    return labels;
}

} // namespace

bool isScaledUnit(const std::string& unit)
{
    return unit == "%" ||
           formatQuantity(2e6, unit) != fmt::format("2000000{}{}", unit.empty() ? "" : " ", unit);
}

std::vector<double> roundTicks(const Scale& scale, double lower, double upper, int wanted)
{
    if (!(upper > lower) || !std::isfinite(upper - lower))
        return {};
    return scale.logarithmic && lower > 0 ? logarithmicTicks(scale, lower, upper, wanted)
                                          : linearTicks(scale, lower, upper, wanted);
}

std::vector<std::string> tickLabels(const Scale& scale, const std::vector<double>& ticks)
{
    const double largest = ticks.empty() ? 0 : std::max(std::abs(ticks.front()), std::abs(ticks.back()));
    std::vector<std::string> labels(ticks.size());
    std::ranges::transform(ticks, labels.begin(),
                           [&](double tick) { return shortLabel(scale, tick, largest); });
    // Three digits would make even steps look uneven: 11.1, 11.2, 11.4.
    const bool isFine = isScaledUnit(scale.unit) && !scale.logarithmic && ticks.size() > 1 &&
                        ticks[1] - ticks[0] < 0.03 * largest;
    return isFine || std::ranges::adjacent_find(labels) != labels.end()
               ? preciseLabels(scale.unit, ticks, largest)
               : labels;
}

} // namespace tensorbench::ui
