// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/manifest.h"

namespace tensorbench {

/// Warns of typed values that are valid but seldom mean what they do: an empty one, as from an unset shell
/// variable, and a length such as 4k. `given` must have passed resolveParameters().
std::vector<std::string> valueWarnings(const Manifest& tool, const Json& given);

} // namespace tensorbench
