// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/json_text.h"

namespace tensorbench {

bool isWithinYamlLimits(std::string_view text);
/// The text's one document, or the line and the cause of its fault. Throws BadInput past the limits on
/// nesting and aliases.
ParsedJson parseYaml(std::string_view text, const std::string& origin);

/// What a word without quotes means: a truth value, a number, or else itself.
Json plainScalar(const std::string& text);

} // namespace tensorbench
