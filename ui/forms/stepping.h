// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/manifest.h"

#include <QString>

// Changes a typed number by one step.
namespace tensorbench::ui {

enum class NumberStep { Up, Down, Double, Halve };

/// The slider's ends, and between them the powers of two and the values halfway from one to the next.
std::vector<std::int64_t> sliderStops(const Parameter& parameter);

/// Steps the last digit of the number, or to the slider's next stop, and keeps a unit as it is written. In a
/// list it steps the number at the cursor. Nothing where the parameter would refuse the result.
std::optional<QString> steppedText(const Parameter& parameter, QString text, int cursor, NumberStep step);

} // namespace tensorbench::ui
