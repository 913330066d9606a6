// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/network.h"

namespace tensorbench::contraction {

/// JSON that readJsonTree() and cotengra can load.
std::string treeToJson(const Tree& tree);

} // namespace tensorbench::contraction
