// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/forms/stepping.h"

#include "core/base/units.h"
#include "core/job/parameters.h"
#include "ui/support/strings.h"

#include <QRegularExpression>

#include <cmath>

namespace tensorbench::ui {
namespace {

/// The groups are the digits, and the exponent or unit that follows them.
QRegularExpressionMatch numberAt(const QString& text, int cursor)
{
    static const QRegularExpression pattern(R"((-?\d*\.?\d+)([eE][-+]?\d+|[_\d]* ?[a-zA-Z]+|[_\d]*))");
    QRegularExpressionMatch found;
    for (const QRegularExpressionMatch& match : pattern.globalMatch(text)) {
        if (!found.hasMatch() || match.capturedStart() <= cursor)
            found = match;
    }
    return found;
}

QString steppedDigits(const Parameter& parameter, const QString& digits, bool hasSuffix, NumberStep step)
{
    const bool takesFractions = hasSuffix || parameter.type == ParameterType::Number;
    const double value = digits.toDouble();
    int decimals = digits.contains('.') ? static_cast<int>(digits.size() - digits.indexOf('.')) - 1 : 0;
    if (takesFractions && !hasSuffix && decimals == 0 && parameter.maximum.value_or(2) <= 1)
        decimals = 1;
    const double units = std::round(value * std::pow(10, decimals));
    if (step == NumberStep::Double)
        return QString::number(2 * value, 'f', decimals);
    if (step == NumberStep::Halve && !takesFractions)
        return QString::number(std::trunc(value / 2), 'f', 0);
    if (step == NumberStep::Halve)
        return QString::number(value / 2, 'f', decimals + (std::fmod(units, 2) != 0 ? 1 : 0));
    // 0.1 goes down to 0.09, since zero is seldom a useful rate or size.
    if (step == NumberStep::Down && takesFractions && units == 1)
        return QString::number(0.9 * value, 'f', decimals + 1);
    return QString::number((units + (step == NumberStep::Up ? 1 : -1)) / std::pow(10, decimals), 'f',
                           decimals);
}

/// Beyond the slider's ends, the stops go on by doubling.
std::optional<std::int64_t> nextStop(const Parameter& parameter, std::int64_t value, bool goesUp)
{
    const std::vector<std::int64_t> stops = sliderStops(parameter);
    if (goesUp && value >= stops.back())
        return value <= INT64_MAX / 2 ? std::optional(2 * value) : std::nullopt;
    if (!goesUp && value <= stops.front())
        return value / 2;
    return goesUp ? *std::ranges::upper_bound(stops, value) : *(std::ranges::lower_bound(stops, value) - 1);
}

/// What an empty field steps from: its default, or the number that its placeholder starts with.
QString impliedText(const Parameter& parameter)
{
    if (!parameter.defaultValue.is_null())
        return toQt(parameterText(parameter, parameter.defaultValue));
    const QRegularExpressionMatch number = numberAt(toQt(parameter.placeholder), 0);
    return number.capturedStart() == 0 ? number.captured(1) : QString();
}

QString firstText(const Parameter& parameter)
{
    if (parameter.type == ParameterType::Size)
        return "1 GiB";
    if (parameter.slider)
        return QString::number(parameter.slider->first);
    return QString::number(
        std::max(parameter.minimum.value_or(0), parameter.maximum.value_or(2) <= 1 ? 0.1 : 1));
}

} // namespace

std::vector<std::int64_t> sliderStops(const Parameter& parameter)
{
    const auto [least, most] = *parameter.slider;
    std::vector<std::int64_t> stops{least};
    for (std::int64_t power = 2; power < most && power <= INT64_MAX / 2; power *= 2) {
        for (const std::int64_t stop : {power, power + power / 2}) {
            if (stop > least && stop < most)
                stops.push_back(stop);
        }
    }
    stops.push_back(most);
    return stops;
}

std::optional<QString> steppedText(const Parameter& parameter, QString text, int cursor, NumberStep step)
{
    const bool goesUp = step == NumberStep::Up || step == NumberStep::Double;
    if (text.trimmed().isEmpty())
        text = impliedText(parameter);
    if (text.isEmpty())
        return goesUp ? std::optional(firstText(parameter)) : std::nullopt;
    const QRegularExpressionMatch number = numberAt(text, cursor);
    if (!number.hasMatch())
        return std::nullopt;
    const auto whole = parseInteger(number.captured().toStdString());
    if (parameter.slider && whole && (step == NumberStep::Up || step == NumberStep::Down)) {
        const auto stop = nextStop(parameter, *whole, goesUp);
        text.replace(number.capturedStart(), number.capturedLength(), QString::number(stop.value_or(*whole)));
    } else {
        text.replace(number.capturedStart(), number.capturedLength(1),
                     steppedDigits(parameter, number.captured(1), number.capturedLength(2) > 0, step));
    }
    try {
        resolveValue(parameter, text.toStdString());
    } catch (const BadParameter&) {
        return std::nullopt;
    }
    return text;
}

} // namespace tensorbench::ui
