// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/job/parameters.h"

#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/cells.h"

#include <algorithm>
#include <cmath>

namespace tensorbench {
namespace {

bool isBlank(const Json& value)
{
    return value.is_null() || (value.is_string() && value.get_ref<const std::string&>().empty());
}

std::string nameInMessages(const Parameter& parameter)
{
    return parameter.positional ? parameter.label : parameter.flag();
}

[[noreturn]] void refuseValue(const Parameter& parameter, std::string_view text, std::string_view reason)
{
    throw BadParameter(parameter.name, fmt::format("{}: '{}' {}", nameInMessages(parameter), text, reason));
}

template <typename Number>
Json inRange(const Parameter& parameter, const std::string& text, std::optional<Number> value,
             const char* expected)
{
    if (!value || !std::isfinite(static_cast<double>(*value)))
        refuseValue(parameter, text, fmt::format("is not {}.", expected));
    if (parameter.minimum && static_cast<double>(*value) < *parameter.minimum)
        refuseValue(parameter, text, fmt::format("is too small. The least is {}.", *parameter.minimum));
    if (parameter.maximum && static_cast<double>(*value) > *parameter.maximum)
        refuseValue(parameter, text, fmt::format("is too large. The most is {}.", *parameter.maximum));
    return *value;
}

std::optional<bool> parseSwitch(const std::string& word)
{
    if (word == "true" || word == "on" || word == "yes" || word == "1")
        return true;
    if (word == "false" || word == "off" || word == "no" || word == "0")
        return false;
    return std::nullopt;
}

Json resolveChoice(const Parameter& parameter, const std::string& text)
{
    const std::string word = lowerCase(trimmed(text));
    for (const std::string& choice : parameter.choices) {
        // YAML writers turn on and off into true and false.
        const bool isSameSwitch =
            (word == "true" || word == "false") && parseSwitch(choice) == parseSwitch(word);
        if (lowerCase(choice) == word || isSameSwitch)
            return choice;
    }
    refuseValue(parameter, text,
                fmt::format("is not one of {}.{}", fmt::join(parameter.choices, ", "),
                            didYouMean(word, parameter.choices)));
}

Json resolveScalar(const Parameter& parameter, const Json& given)
{
    std::string text = exactCell(given);
    if (given.is_structured())
        refuseValue(parameter, text, "holds several values, where one is needed.");
    switch (parameter.type) {
    case ParameterType::Flag:
        if (const auto value = parseSwitch(lowerCase(trimmed(text))))
            return *value;
        refuseValue(parameter, text, "is neither true nor false.");
    case ParameterType::Integer:
        return inRange(parameter, text, parseInteger(text), "a whole number");
    case ParameterType::Number:
        return inRange(parameter, text, parseNumber(text), "a number such as 0.5 or 3e-4");
    case ParameterType::Size:
        return inRange(parameter, text, parseBytes(text), "a size such as 24GB, 24 GiB or 512m");
    case ParameterType::Choice:
        return resolveChoice(parameter, text);
    case ParameterType::Path:
        // A form or a job file has no shell to do this.
        return text.starts_with("~/") ? environmentVariable("HOME").value_or("~") + text.substr(1) : text;
    case ParameterType::Text:
        break;
    }
    return text;
}

/// Splits at spaces outside quotes and brackets, so that `a=[1, 2] b="x y"` is two words.
std::vector<std::string> splitWords(std::string_view text)
{
    std::vector<std::string> words(1);
    char quote = 0;
    int depth = 0;
    for (const char letter : text) {
        if (quote != 0)
            quote = letter == quote ? '\0' : quote;
        else if (letter == '"' || letter == '\'')
            quote = letter;
        else
            depth += (letter == '[' || letter == '{') - (letter == ']' || letter == '}');
        if (letter == '\n' || (letter == ' ' && quote == 0 && depth <= 0))
            words.emplace_back();
        else
            words.back() += letter;
    }
    return words;
}

std::vector<std::string> listItems(const Parameter& parameter, const Json& given)
{
    const bool isFreeText = parameter.type == ParameterType::Text || parameter.type == ParameterType::Path;
    std::vector<std::string> items;
    if (given.is_object()) {
        for (const auto& [key, value] : given.items()) {
            if (!value.is_object())
                items.push_back(fmt::format("{}={}", key, value.dump()));
            for (const std::string& nested :
                 value.is_object() ? listItems(parameter, value) : std::vector<std::string>())
                items.push_back(fmt::format("{}.{}", key, nested));
        }
    } else if (isFreeText && !given.is_array()) {
        // parameterText() spells a list as JSON where its items would not split back.
        const std::string text = exactCell(given);
        if (const Json list = Json::parse(text, nullptr, false); list.is_array())
            return listItems(parameter, list);
        items = parameter.type == ParameterType::Path ? split(text, "\n") : splitWords(text);
    } else {
        const char* separators = isFreeText ? "" : parameter.type == ParameterType::Size ? ",;" : ",; \t\n";
        for (const Json& item : given)
            std::ranges::move(split(exactCell(item), separators), std::back_inserter(items));
    }
    std::erase_if(items, [](const std::string& item) { return trimmed(item).empty(); });
    return items;
}

std::string scalarText(const Parameter& parameter, const Json& value)
{
    if (parameter.type == ParameterType::Size && value.is_number_integer()) {
        const std::string rounded = formatBytes(value.get<double>());
        const std::string decimal = formatCount(value.get<double>()) + "B";
        for (const std::string& readable : {rounded, decimal}) {
            if (parseBytes(readable) == value.get<std::int64_t>())
                return readable;
        }
    }
    return exactCell(value);
}

} // namespace

Json resolveValue(const Parameter& parameter, const Json& given)
{
    if (isBlank(given))
        return nullptr;
    if (!parameter.isList)
        return resolveScalar(parameter, given);
    Json list;
    for (const std::string& item : listItems(parameter, given))
        list.push_back(resolveScalar(parameter, item));
    return list;
}

Json resolveParameters(const Manifest& tool, const Json& given)
{
    Json resolved = Json::object();
    std::vector<std::string> names;
    for (const Parameter& parameter : tool.parameters) {
        resolved[parameter.name] = parameter.defaultValue;
        names.push_back(parameter.name);
    }
    for (const auto& [key, value] : given.items()) {
        const Parameter* parameter = tool.findParameter(key);
        parameter = parameter ? parameter : tool.findParameter(replaceAll(lowerCase(key), "-", "_"));
        if (!parameter)
            throw BadParameter(
                key, fmt::format("{} has no parameter '{}'.{}", tool.name, key, didYouMean(key, names)));
        if (Json checked = resolveValue(*parameter, value); !checked.is_null())
            resolved[parameter->name] = std::move(checked);
    }
    for (const Parameter& parameter : tool.parameters) {
        if (parameter.required && resolved[parameter.name].is_null()) {
            throw BadParameter(parameter.name,
                               fmt::format("{} is missing. {}", nameInMessages(parameter), parameter.help));
        }
    }
    return resolved;
}

std::string parameterText(const Parameter& parameter, const Json& value)
{
    if (!value.is_array())
        return scalarText(parameter, value);
    std::vector<std::string> items;
    for (const Json& item : value)
        items.push_back(scalarText(parameter, item));
    if (parameter.type != ParameterType::Text && parameter.type != ParameterType::Path)
        return fmt::format("{}", fmt::join(items, ", "));
    const std::string joined = fmt::format("{}", fmt::join(items, " "));
    return listItems(parameter, joined) == items ? joined : value.dump();
}

Json withAbsolutePaths(const Manifest& tool, Json values, const std::filesystem::path& base)
{
    for (const Parameter& parameter : tool.parameters) {
        if (parameter.type != ParameterType::Path || !isSet(values, parameter.name))
            continue;
        // Iterating over a single value visits that value.
        for (Json& value : values[parameter.name]) {
            const auto path = std::filesystem::absolute(base / value.get<std::string>());
            std::error_code ignored;
            if (parameter.isOutput || std::filesystem::exists(path, ignored))
                value = path.string();
        }
    }
    return values;
}

bool isSet(const Json& values, const std::string& name)
{
    const auto value = values.find(name);
    return value != values.end() && !value->empty() && *value != false && !isBlank(*value);
}

bool executesUserCode(const Manifest& tool, const Json& values)
{
    return std::ranges::any_of(tool.parameters, [&](const Parameter& parameter) {
        return parameter.executes && isSet(values, parameter.name);
    });
}

} // namespace tensorbench
