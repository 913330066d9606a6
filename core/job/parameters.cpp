// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/job/parameters.h"

#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/base/json_text.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/cells.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace tensorbench {
namespace {

constexpr std::size_t longestList = 200'000;
constexpr std::size_t mostListBytes = 2'000'000;
constexpr std::size_t longestDottedKey = 1000;

bool isBlank(const Json& value)
{
    return value.is_null() || (value.is_string() && value.get_ref<const std::string&>().empty());
}

[[noreturn]] void refuseValue(const Parameter& parameter, std::string_view text, std::string_view reason)
{
    throw BadParameter(parameter.name,
                       fmt::format("{}: '{}' {}", nameInMessages(parameter), shortened(text, 200), reason));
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
    if (given.is_structured() && !(given.is_array() && parameter.editor == "table"))
        refuseValue(parameter, text, "holds several values, where one is needed.");
    switch (parameter.type) {
    case ParameterType::Flag:
        if (const auto value = parseSwitch(lowerCase(trimmed(text))))
            return *value;
        refuseValue(parameter, text, "is neither true nor false.");
    case ParameterType::Integer:
        if (trimmed(text).size() <= 7 && trimmed(text).ends_with(".000") && !text.starts_with('0'))
            refuseValue(parameter, text,
                        "may have a thousands mark or a decimal point. Write it with digits alone.");
        return inRange(parameter, text, parseInteger(text), "a whole number");
    case ParameterType::Number:
        return inRange(parameter, text, parseNumber(replaceAll(text, "_", "")),
                       "a number such as 0.5 or 3e-4");
    case ParameterType::Size:
        return inRange(parameter, text, parseBytes(text), "a size such as 24GB, 24 GiB or 512m");
    case ParameterType::Choice:
        return resolveChoice(parameter, text);
    case ParameterType::Path:
        if (findInvalidUtf8(text))
            refuseValue(parameter, text, "is not UTF-8. Rename the file, or save the job as UTF-8.");
        // A form or a job file has no shell to do this.
        return text.starts_with("~/") ? environmentVariable("HOME").value_or("~") + text.substr(1) : text;
    case ParameterType::Text:
        if (findInvalidUtf8(text))
            refuseValue(parameter, text, "is not UTF-8. Type it, or save the job, as UTF-8.");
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

/// {a: {b: 1}} gives "a.b=1".
void addDottedItems(const Parameter& parameter, const std::string& prefix, const Json& group,
                    std::vector<std::string>& items)
{
    for (const auto& [key, value] : group.items()) {
        if (prefix.size() + key.size() > longestDottedKey)
            refuseValue(parameter, prefix + key,
                        fmt::format("passes the limit of {} characters for a key.", longestDottedKey));
        if (value.is_object() && !value.empty())
            addDottedItems(parameter, prefix + key + '.', value, items);
        else if (items.size() <= longestList)
            items.push_back(fmt::format("{}{}={}", prefix, key, jsonText(value)));
    }
}

/// Commas and spaces separate a list's items, so "0,001" would be two numbers, and so would "1 024".
void refuseMarksInNumber(const Parameter& parameter, const std::string& text)
{
    constexpr const char* digits = "0123456789";
    const bool takesFractions =
        parameter.type == ParameterType::Number || parameter.type == ParameterType::Size;
    bool isDoubtful = false;
    for (const std::string& item : split(text, ",; \t\n[]")) {
        const std::size_t length = std::min(item.find_first_not_of(digits), item.size());
        isDoubtful |= item.starts_with('0') && (takesFractions ? length > 1 : length == 3);
    }
    for (const std::string& word : split(text, "; \t\n")) {
        std::vector<std::string> parts = split(word, ",");
        std::erase(parts, "");
        isDoubtful |= takesFractions && parts.size() == 2 &&
                      parts[0].find_first_not_of(digits) == std::string::npos &&
                      parts[1].find('.') == std::string::npos;
    }
    if (isDoubtful)
        refuseValue(parameter, text,
                    "may be one number or several. Use a decimal point and no thousands mark, and put a "
                    "space between numbers.");
}

std::vector<std::string> listItems(const Parameter& parameter, const Json& given)
{
    const bool isFreeText = parameter.type == ParameterType::Text || parameter.type == ParameterType::Path;
    std::vector<std::string> items;
    if (given.is_object()) {
        addDottedItems(parameter, "", given, items);
    } else if (isFreeText && !given.is_array()) {
        // parameterText() spells a list as JSON where its items would not split back.
        const std::string text = exactCell(given);
        if (const auto list = parseJson(text); list && list->is_array())
            return listItems(parameter, *list);
        items = parameter.type == ParameterType::Path ? split(text, "\n") : splitWords(text);
    } else {
        const char* separators = isFreeText ? "" : parameter.type == ParameterType::Size ? ",;" : ",; \t\n";
        for (const Json& item : given) {
            const std::string text = exactCell(item);
            if (!isFreeText)
                refuseMarksInNumber(parameter, text);
            std::ranges::move(split(text, separators), std::back_inserter(items));
        }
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

std::string nameInMessages(const Parameter& parameter)
{
    return parameter.positional ? parameter.label : parameter.flag();
}

const Parameter& requireParameter(const Manifest& tool, const std::string& key)
{
    for (const std::string& name : {key, replaceAll(lowerCase(key), "-", "_")}) {
        if (const Parameter* parameter = tool.findParameter(name))
            return *parameter;
    }
    std::vector<std::string> names;
    std::ranges::transform(tool.parameters, std::back_inserter(names), &Parameter::name);
    throw BadParameter(
        key, fmt::format("{} has no parameter '{:.200}'.{}", tool.name, key, didYouMean(key, names)));
}

Json resolveValue(const Parameter& parameter, const Json& given)
{
    if (isBlank(given))
        return nullptr;
    if (!parameter.isList)
        return resolveScalar(parameter, given);
    // Check the size first, as the items take many times the memory of their text.
    const bool fits = jsonText(given).size() <= mostListBytes;
    const std::vector<std::string> items = fits ? listItems(parameter, given) : std::vector<std::string>();
    if (!fits || items.size() > longestList) {
        throw BadParameter(parameter.name,
                           fmt::format("{} passes the limit of {} values, or 2 MB, for a list.",
                                       nameInMessages(parameter), longestList));
    }
    Json list;
    for (const std::string& item : items)
        list.push_back(resolveScalar(parameter, item));
    return list;
}

Json resolveParameters(const Manifest& tool, const Json& given)
{
    Json resolved = Json::object();
    for (const Parameter& parameter : tool.parameters)
        resolved[parameter.name] = parameter.defaultValue;
    std::map<std::string, std::string> spellings;
    for (const auto& [key, value] : given.items()) {
        const Parameter* parameter = &requireParameter(tool, key);
        Json checked = resolveValue(*parameter, value);
        if (checked.is_null())
            continue;
        const auto [earlier, isFirst] = spellings.emplace(parameter->name, key);
        if (!isFirst && checked != resolved[parameter->name])
            throw BadParameter(key, fmt::format("'{}' and '{}' give one parameter two values. Keep one.",
                                                earlier->second, key));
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
    return listItems(parameter, joined) == items ? joined : jsonText(value);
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
