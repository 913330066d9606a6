// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

#include <optional>
#include <string>
#include <string_view>

namespace tensorbench {

/// On one line. Bytes that are not UTF-8 are replaced, where Json::dump() would throw.
std::string jsonText(const Json& value);

/// A string as it is, and any other value as JSON.
std::string bareText(const Json& value);

/// Strict JSON, in linear time. Nothing for other text, or for text that is nested past the limit.
std::optional<Json> parseJson(std::string_view text);

struct ParsedJson {
    std::optional<Json> value;
    std::string fault; ///< Where there is no value.
};
/// As parseJson(), but with comments and trailing commas allowed.
ParsedJson parseLooseJson(std::string_view text);

/// What a pass over the text tells without taking memory for its values.
struct JsonOutline {
    std::size_t depth = 0;
    std::size_t values = 0;
};
JsonOutline outlineJson(std::string_view text);

/// Throws BadInput for text past the limits on size, depth and values.
void checkJsonLimits(std::string_view text, const std::string& origin);
void checkTextSize(std::size_t bytes, std::size_t limit, const std::string& origin);
[[noreturn]] void refuseNesting(const std::string& origin);

/// The message without nlohmann's "[json.exception.type_error.302] ".
std::string plainMessage(const std::exception& error);

} // namespace tensorbench
