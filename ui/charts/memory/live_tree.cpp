// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/memory/live_tree.h"

#include <algorithm>

namespace tensorbench::ui {

LiveTree growLiveTree(const BlockIndex& index, std::vector<int> blocks)
{
    constexpr int none = BlockIndex::none;
    constexpr std::ptrdiff_t mostLeaves = 20'000;
    std::vector<ByteCount> held(index.frames.size());
    ByteCount withoutFrame = 0;
    std::erase_if(blocks, [&](int block) { return index.blocks[block].bytes == 0; });
    for (const int number : blocks) {
        const BlockIndex::Block& block = index.blocks[number];
        (block.frame == none ? withoutFrame : held[block.frame]) += block.bytes;
    }
    for (std::size_t frame = held.size(); frame-- > 0;) {
        if (const int parent = index.frames[frame].parent; parent != none)
            held[parent] += held[frame];
    }

    LiveTree live{.nodeOfFrame = std::vector<int>(held.size(), none)};
    std::vector<FlameTree::Link> links;
    const auto add = [&](const LiveTree::Node& node, int parent, ByteCount bytes) {
        live.nodes.push_back(node);
        links.push_back({parent, static_cast<double>(bytes)});
        return static_cast<int>(links.size()) - 1;
    };
    for (int frame = 0; frame < std::ssize(held); ++frame) {
        if (held[frame] == 0)
            continue;
        const int parent = index.frames[frame].parent;
        const int above = parent == none ? none : live.nodeOfFrame[parent];
        const bool continuesChain = parent != none && held[parent] == held[frame];
        live.nodeOfFrame[frame] = continuesChain ? above : add({.outerFrame = frame}, above, held[frame]);
        live.nodes[live.nodeOfFrame[frame]].innerFrame = frame;
    }
    const int frameless = withoutFrame > 0 ? add({}, none, withoutFrame) : none;

    // The order must not depend on how the list is sorted.
    const std::ptrdiff_t leaves = std::min(std::ssize(blocks), mostLeaves);
    std::ranges::partial_sort(blocks, blocks.begin() + leaves, {},
                              [&](int block) { return std::pair(-index.blocks[block].bytes, block); });
    blocks.resize(leaves);
    for (const int number : blocks) {
        const BlockIndex::Block& block = index.blocks[number];
        add({.block = number}, block.frame == none ? frameless : live.nodeOfFrame[block.frame], block.bytes);
    }
    live.tree = FlameTree(links);
    return live;
}

} // namespace tensorbench::ui
