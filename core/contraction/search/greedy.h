// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/network.h"
#include "core/contraction/search/random.h"

namespace tensorbench::contraction {

/// Always contracts the pair that frees the most memory.
Merges greedyMerges(const Network& network);
/// The same with a random weighting and noise, so that each call gives another tree.
Merges randomGreedyMerges(const Network& network, Random& random);

/// The smaller network that remains after all contractions that do not make a tensor grow.
struct Simplification {
    Network network;
    Merges merges;          ///< The contractions done, in the original network's nodes.
    std::vector<int> nodes; ///< The original's node for each input of the smaller network.

    /// Turns a tree of the smaller network into a tree of the original one.
    Merges expand(const Merges& rest) const;
};

/// Makes no tensor wider than `maxWidth`.
Simplification simplify(const Network& network, double maxWidth);

} // namespace tensorbench::contraction
