// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/network.h"

// A tree's steps and slices, for another process that has opened the same network.
namespace tensorbench::contraction {

/// Differs for networks with other indices, sizes or projections.
std::string fingerprintOf(const Tree& tree);

Json planToJson(const Tree& tree);
/// The tree with the steps and slices of the document. Throws std::exception if they are not its network's.
Tree withJsonPlan(Tree tree, const Json& plan);

} // namespace tensorbench::contraction
