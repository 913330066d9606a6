// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/network.h"
#include "core/contraction/search/random.h"

// Random trees built from the network's overall shape, which greedy choices and local moves cannot see.
namespace tensorbench::contraction {

/// Cuts the network in two where few labels cross, and each part again.
Merges bisectionMerges(const Network& network, Random& random);

/// Absorbs one tensor after another, from one end of the network to the other.
Merges sweepMerges(const Network& network, Random& random);

} // namespace tensorbench::contraction
