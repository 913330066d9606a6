// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/flame_view.h"
#include "ui/charts/memory/live_tree.h"

namespace tensorbench::ui {

/// The flame graph of the blocks that are alive at a moment.
class LiveFlame : public FlameView {
public:
    LiveFlame();

    /// With the same index as before, it stays zoomed to the same frame.
    void showTree(std::shared_ptr<const BlockIndex> index, LiveTree live);
    void markBlock(int block);
    /// `none` for a node that is no block.
    int blockOf(int node) const;

protected:
    bool refresh(Change) override { return true; }
    QString label(int node) const override;
    QString amount(double value) const override;
    QString details(int node) const override;
    QColor boxColor(int node, double heat) const override;
    QString hint() const override;
    bool zoomsOnClick(int node) const override { return blockOf(node) == BlockIndex::none; }

private:
    std::shared_ptr<const BlockIndex> m_index;
    std::vector<LiveTree::Node> m_nodes;
};

} // namespace tensorbench::ui
