// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/memory/live_flame.h"

#include "core/base/units.h"
#include "ui/charts/memory/block_wording.h"
#include "ui/support/strings.h"

namespace tensorbench::ui {

LiveFlame::LiveFlame()
{
    labelEveryLevel(true);
    setAccessibleName("Flame graph of the live blocks");
    setAccessibleDescription(FlameView::usage());
}

void LiveFlame::showTree(std::shared_ptr<const BlockIndex> index, LiveTree live)
{
    const bool staysZoomed = index == m_index && zoomedNode() != FlameTree::none;
    const int frame = staysZoomed ? m_nodes[zoomedNode()].outerFrame : BlockIndex::none;
    m_index = std::move(index);
    m_nodes = std::move(live.nodes);
    markRow(FlameTree::none);
    setTree(std::move(live.tree), frame == BlockIndex::none ? FlameTree::none : live.nodeOfFrame[frame]);
}

void LiveFlame::markBlock(int block)
{
    const auto node =
        block == BlockIndex::none ? m_nodes.end() : std::ranges::find(m_nodes, block, &LiveTree::Node::block);
    markRow(node == m_nodes.end() ? FlameTree::none : static_cast<int>(node - m_nodes.begin()));
}

int LiveFlame::blockOf(int node) const
{
    return node >= 0 && node < std::ssize(m_nodes) ? m_nodes[node].block : BlockIndex::none;
}

QString LiveFlame::label(int node) const
{
    const auto& [block, outer, inner] = m_nodes[node];
    if (block != BlockIndex::none)
        return toQt(givenName(*m_index, block));
    if (outer == BlockIndex::none)
        return framesTitle(*m_index) + " unknown";
    const std::vector<BlockIndex::Frame>& frames = m_index->frames;
    if (outer == inner)
        return toQt(frames[outer].label);
    return toQt(frames[outer].label + (frames[inner].parent == outer ? " › " : " › … › ") +
                frames[inner].label);
}

QString LiveFlame::amount(double value) const
{
    return toQt(formatBytes(value));
}

QString LiveFlame::details(int node) const
{
    constexpr int mostLines = 20;
    const auto& [block, outer, inner] = m_nodes[node];
    if (block != BlockIndex::none)
        return describeBlock(*m_index, block);
    return outer == inner ? QString() : describeFrames(*m_index, inner, outer, mostLines);
}

QColor LiveFlame::boxColor(int node, double) const
{
    const Theme& palette = colors();
    if (blockOf(node) == BlockIndex::none)
        return palette.tint(palette.muted, 0.22);
    return palette.tint(colorOfSeries(*m_index, m_index->blocks[blockOf(node)].series, palette), 0.55);
}

QString LiveFlame::hint() const
{
    return m_nodes.empty() ? "No blocks."
                           : "A grey box is as wide as all that it holds. The coloured boxes are blocks.";
}

} // namespace tensorbench::ui
