// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

namespace tensorbench::contraction {

bool isReport(const Json& document);

/// The tree that a report holds in its tables `network`, `path` and `slices`, as readJsonTree() takes it.
/// Throws BadInput if it holds none.
Json treeOfReport(const Json& report, const std::string& origin);

} // namespace tensorbench::contraction
