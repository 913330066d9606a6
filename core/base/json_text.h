// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

#include <optional>
#include <string>
#include <string_view>

namespace tensorbench {

/// On one line, unless `indent` is given. Unlike Json::dump(), it writes NaN and Infinity as Python does, and
/// replaces bytes that are not UTF-8.
std::string jsonText(const Json& value, int indent = -1);

/// A string as it is, and any other value as JSON.
std::string bareText(const Json& value);

/// For a line that may or may not be JSON, such as a child process prints.
std::optional<Json> parseJson(std::string_view text);

/// The message without nlohmann's "[json.exception.type_error.302] ".
std::string plainMessage(const std::exception& error);

} // namespace tensorbench
