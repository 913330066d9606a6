// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/job/dependencies.h"

#include "core/base/text.h"
#include "core/job/parameters.h"
#include "core/report/cells.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tensorbench {
namespace {

bool conditionHolds(const Condition& condition, const Json& values)
{
    if (!isSet(values, condition.parameter))
        return condition.isNegated;
    // Iterating over a single value visits that value.
    const Json& given = values.at(condition.parameter);
    const bool matches = !condition.value || std::any_of(given.begin(), given.end(), [&](const Json& item) {
        return lowerCase(trimmed(exactCell(item))) == lowerCase(*condition.value);
    });
    return matches != condition.isNegated;
}

bool isMet(const Requirement& requirement, const Json& values)
{
    return std::ranges::any_of(requirement, [&](const auto& each) { return conditionHolds(each, values); });
}

bool isChangedInVain(const Manifest& tool, const Parameter& parameter, const Json& values)
{
    return values.value(parameter.name, parameter.defaultValue) != parameter.defaultValue &&
           whyUnused(tool, parameter, values);
}

} // namespace

Requirement parseRequirement(const std::string& text)
{
    Requirement requirement;
    for (const std::string& part : split(replaceAll(text, " or ", "|"), "|")) {
        std::string_view term = trimmed(part);
        Condition& condition = requirement.emplace_back(Condition{.isNegated = term.starts_with("not ")});
        term = trimmed(term.substr(condition.isNegated ? 4 : 0));
        const std::size_t equals = term.find('=');
        condition.parameter = trimmed(term.substr(0, equals));
        if (equals != std::string_view::npos)
            condition.value = trimmed(term.substr(equals + 1));
    }
    return requirement;
}

bool areMet(const std::vector<Requirement>& requirements, const Json& values)
{
    return std::ranges::all_of(requirements, [&](const Requirement& each) { return isMet(each, values); });
}

std::optional<std::string> whyUnused(const Manifest& tool, const Parameter& parameter, const Json& values)
{
    for (const Requirement& requirement : parameter.needs) {
        if (isMet(requirement, values))
            continue;
        std::vector<std::string> present;
        std::vector<std::string> missing;
        for (const auto& [name, value, isNegated] : requirement) {
            const Parameter& other = *tool.findParameter(name);
            if (&other != &parameter)
                (isNegated ? present : missing)
                    .push_back((other.positional ? other.label : other.flag()) + (value ? " " + *value : ""));
        }
        return present.empty() ? fmt::format("without {}", fmt::join(missing, " or "))
                               : fmt::format("with {}", fmt::join(present, " and "));
    }
    return std::nullopt;
}

std::vector<std::string> tablesToPrint(const Manifest& tool, const Json& values)
{
    constexpr std::string_view separator = " if ";
    std::vector<std::string> names;
    for (const std::string& entry : tool.printedTables) {
        const std::size_t end = entry.find(separator);
        if (end == std::string::npos || isMet(parseRequirement(entry.substr(end + separator.size())), values))
            names.push_back(entry.substr(0, end));
    }
    return names;
}

std::vector<std::string> unusedParameterWarnings(const Manifest& tool, const Json& values)
{
    std::vector<std::string> warnings;
    for (const Parameter& parameter : tool.parameters) {
        if (!isChangedInVain(tool, parameter, values))
            continue;
        const std::string value = shortened(parameterText(parameter, values.at(parameter.name)), 200);
        warnings.push_back(
            fmt::format("{} has no effect {}{}.", parameter.positional ? parameter.label : parameter.flag(),
                        whyUnused(tool, parameter, values).value_or(""),
                        parameter.type == ParameterType::Flag ? "" : ", so '" + value + "' was not used"));
    }
    return warnings;
}

Json withoutUnusedParameters(const Manifest& tool, Json values)
{
    // Resetting one parameter may leave another without effect.
    while (true) {
        const auto unused = std::ranges::find_if(
            tool.parameters, [&](const Parameter& each) { return isChangedInVain(tool, each, values); });
        if (unused == tool.parameters.end())
            return values;
        values[unused->name] = unused->defaultValue;
    }
}

} // namespace tensorbench
