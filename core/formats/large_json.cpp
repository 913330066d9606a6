// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/large_json.h"

#include "core/base/errors.h"
#include "core/formats/format_limits.h"
#include "core/formats/wrong_file.h"

namespace tensorbench {

namespace {

/// Runs before the parser, which would take the memory first.
void checkJsonLimits(std::string_view text, const std::string& origin)
{
    if (text.size() > limits::jsonBytes)
        badInput("{} passes the limit of 100 MB of JSON. Check that it is the right file.", origin);
    std::int64_t depth = 0;
    std::size_t values = 0;
    bool inString = false;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const char next = text[i];
        if (next == '"') {
            inString = !inString;
        } else if (inString) {
            i += next == '\\' ? 1 : 0;
        } else if (next == '[' || next == '{') {
            ++values;
            if (++depth > static_cast<std::int64_t>(limits::jsonDepth))
                badInput("{} passes the limit of {} levels of nesting. Check that it is the right file.",
                         origin, limits::jsonDepth);
        } else if (next == ']' || next == '}') {
            --depth;
        } else if (next == ',') {
            ++values;
        }
    }
    if (values > limits::jsonValues)
        badInput("{} passes the limit of {} JSON values. Check that it is the right file.", origin,
                 limits::jsonValues);
}

} // namespace

nlohmann::json parseLargeJson(std::string_view text, const std::string& origin)
{
    checkJsonLimits(text, origin);
    try {
        return nlohmann::json::parse(text);
    } catch (const nlohmann::json::exception& error) {
        if (const auto wrongFile = describeWrongFile(text))
            badInput("{} {}", origin, *wrongFile);
        const std::string_view what = error.what();
        constexpr std::size_t longestCause = 200;
        badInput("{} is damaged or truncated: its JSON has a {}. Get the file again.", origin,
                 what.substr(what.find("] ") + 2, longestCause));
    }
}

const nlohmann::json& memberOf(const nlohmann::json& object, std::string_view key)
{
    static const nlohmann::json absent;
    const auto found = object.find(key);
    return found == object.end() ? absent : *found;
}

} // namespace tensorbench
