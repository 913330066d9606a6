// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/job/value_warnings.h"

#include "core/base/json_text.h"
#include "core/base/text.h"
#include "core/job/parameters.h"

#include <fmt/format.h>

namespace tensorbench {

std::vector<std::string> valueWarnings(const Manifest& tool, const Json& given)
{
    std::vector<std::string> warnings;
    for (const auto& [key, typed] : given.items()) {
        const Parameter& parameter = requireParameter(tool, key);
        const Json value = resolveValue(parameter, typed);
        const Json& fallback = parameter.defaultValue;
        if (value.is_null() && !fallback.is_null())
            warnings.push_back(fmt::format("{} is empty, so its default is used: {}.",
                                           nameInMessages(parameter), parameterText(parameter, fallback)));
        else if (value.is_null() && !typed.empty())
            warnings.push_back(
                fmt::format("{} is empty, so it counts as not given.", nameInMessages(parameter)));
        else if (parameter.unit == "tokens" && value.is_number_integer() &&
                 lowerCase(bareText(typed)).ends_with('k'))
            warnings.push_back(fmt::format("{} {} means {} tokens, not {:.0f}.", nameInMessages(parameter),
                                           bareText(typed), jsonText(value), value.get<double>() * 1.024));
    }
    return warnings;
}

} // namespace tensorbench
