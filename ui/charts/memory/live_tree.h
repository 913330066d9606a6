// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/flame_tree.h"
#include "ui/charts/memory/block_index.h"

namespace tensorbench::ui {

/// Some blocks under their frames, for a flame graph. A chain of frames that hold the same blocks is one
/// node, which keeps a stack of a hundred calls a dozen levels deep.
struct LiveTree {
    /// A block, a chain of frames, or with neither the parent of the blocks that have no frame.
    struct Node {
        int block = BlockIndex::none;
        int outerFrame = BlockIndex::none;
        int innerFrame = BlockIndex::none;
    };

    FlameTree tree;
    std::vector<Node> nodes;
    std::vector<int> nodeOfFrame; ///< `none` for a frame that holds nothing.
};

/// Only the largest blocks get a node. The others are their frame's own share.
LiveTree growLiveTree(const BlockIndex& index, std::vector<int> blocks);

} // namespace tensorbench::ui
