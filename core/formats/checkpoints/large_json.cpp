// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/checkpoints/large_json.h"

#include "core/base/errors.h"
#include "core/base/file_kind.h"
#include "core/base/json_text.h"

namespace tensorbench {

nlohmann::json parseLargeJson(std::string_view text, const std::string& origin)
{
    checkJsonLimits(text, origin);
    try {
        return nlohmann::json::parse(text);
    } catch (const nlohmann::json::exception& error) {
        if (const auto wrongFile = describeWrongFile(text))
            badInput("{} {}", origin, *wrongFile);
        badInput("{} is damaged or truncated: its JSON has a {}. Get the file again.", origin,
                 plainMessage(error));
    }
}

const nlohmann::json& memberOf(const nlohmann::json& object, std::string_view key)
{
    static const nlohmann::json absent;
    const auto found = object.find(key);
    return found == object.end() ? absent : *found;
}

} // namespace tensorbench
