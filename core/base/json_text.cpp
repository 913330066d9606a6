// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/json_text.h"

#include "core/base/parsers.h"
#include "core/base/text.h"

#include <algorithm>
#include <cmath>

namespace tensorbench {
namespace {

bool holdsNonFinite(const Json& value)
{
    return value.is_structured() ? std::any_of(value.begin(), value.end(), holdsNonFinite)
                                 : value.is_number_float() && !std::isfinite(value.get<double>());
}

} // namespace

std::string jsonText(const Json& value, int indent)
{
    if (!holdsNonFinite(value))
        return value.dump(indent, ' ', false, Json::error_handler_t::replace);
    if (value.is_number())
        return std::isnan(value.get<double>()) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
    std::string items;
    for (const auto& [key, item] : value.items()) {
        items.append(items.empty() ? "" : ",").append(indent < 0 ? "" : "\n");
        items += (value.is_object() ? jsonText(key) + ": " : "") + jsonText(item, indent);
    }
    if (indent >= 0)
        items = replaceAll(items, "\n", '\n' + std::string(indent, ' ')) + '\n';
    return value.is_object() ? '{' + items + '}' : '[' + items + ']';
}

std::string bareText(const Json& value)
{
    return value.is_string() ? value.get<std::string>() : jsonText(value);
}

std::optional<Json> parseJson(std::string_view text)
{
    try {
        Json value = parseJsonSource({.text = text, .mostValues = text.size()});
        return findInvalidUtf8(text) ? std::nullopt : std::make_optional<Json>(std::move(value));
    } catch (const BadInput&) {
        return std::nullopt;
    }
}

std::string plainMessage(const std::exception& error)
{
    constexpr std::size_t longest = 300;
    const std::string_view message = error.what();
    return std::string(message.substr(message.starts_with("[json.") ? message.find(']') + 2 : 0, longest));
}

} // namespace tensorbench
