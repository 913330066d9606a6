// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/network.h"

#include <tensorbench/plugin.h>

namespace tensorbench::contraction {

/// Reads `inputs`, `output` and `size_dict`, and `path`, `sliced` and `projected` where they are given.
/// Without a path, the tree has no merges.
Tree readJsonTree(const Json& document, const std::string& origin);

std::string treeToJson(const Tree& tree);

} // namespace tensorbench::contraction
