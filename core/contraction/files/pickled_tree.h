// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/network.h"
#include "core/formats/pickle/pickle.h"

namespace tensorbench::contraction {

/// The trees of a pickle that holds one, a list or tuple of them, or {"trees": [...]}.
std::vector<pickle::Value> pickledTrees(pickle::Value root, const std::string& origin);

/// Reads a ContractionTree of cotengra 0.6 to 0.8. The work is subtracted from `visitsLeft`. All trees of a
/// file share that budget, because a pickle can refer to one large value many times.
Tree readPickledTree(pickle::Value object, const std::string& origin, std::size_t& visitsLeft);

} // namespace tensorbench::contraction
