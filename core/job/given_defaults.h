// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/manifest.h"

namespace tensorbench {

/// Resolved values do not tell a typed default from an absent flag, and only the first wins over a training
/// config. Where the tool opens one, this adds the typed defaults to its list `not_from_config`.
Json withGivenDefaults(const Manifest& tool, const Json& given, Json resolved);

} // namespace tensorbench
