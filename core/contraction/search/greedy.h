// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/network.h"
#include "core/contraction/search/random.h"

namespace tensorbench::contraction {

/// Always contracts the pair that frees the most memory.
Merges greedyMerges(const Network& network);
/// The same with a random weighting and noise, so that each call gives another tree.
Merges randomGreedyMerges(const Network& network, Random& random);

/// A smaller network, left by contractions that do not make a tensor grow.
struct Simplification {
    Network network;
    Merges merges;          ///< Of the original network.
    std::vector<int> nodes; ///< The original's node for each input of the smaller network.

    /// A tree of the original network from one of the smaller.
    Merges expand(const Merges& rest) const;
};

/// No tensor that it makes is wider than `maxWidth`.
Simplification simplify(const Network& network, double maxWidth);

} // namespace tensorbench::contraction
