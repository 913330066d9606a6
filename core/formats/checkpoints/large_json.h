// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <string_view>

namespace tensorbench {

/// Parses strict JSON whose objects are too large for the linear look-up of `Json`. Throws
/// BadInput for faulty text, and for text past the limits on size, depth and values.
nlohmann::json parseLargeJson(std::string_view text, const std::string& origin);

/// Returns null if `object` is not an object or lacks the key.
const nlohmann::json& memberOf(const nlohmann::json& object, std::string_view key);

} // namespace tensorbench
