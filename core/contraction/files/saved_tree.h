// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/network.h"

namespace tensorbench::contraction {

/// The labels' names as they can be stored in JSON. One that is not valid Unicode is replaced by its number.
std::vector<std::string> portableNames(const Network& network);

/// Each value's real and imaginary part in turn.
Json valuesToJson(const TensorValues& values);

/// JSON that readJsonTree() and cotengra can load.
std::string treeToJson(const Tree& tree);

} // namespace tensorbench::contraction
