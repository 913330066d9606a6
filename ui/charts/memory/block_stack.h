// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/memory/block_index.h"

#include <bitset>

// Where blocks lie in the stacked timeline. Each function is a pass or two over the events.
namespace tensorbench::ui {

using HiddenSeries = std::bitset<BlockIndex::mostSeries>;

/// The part of the timeline that is on view, and how finely it is drawn.
struct StackWindow {
    Moment start = 0;
    Moment end = 0;
    Moment step = 1; ///< The events in a column.
    double bottom = 0;
    double top = 0;
    /// A block that is smaller or shorter than this is drawn only as a part of its series.
    double leastBytes = 0;
    double leastEvents = 0;
    HiddenSeries hidden;

    /// Columns start at multiples of the step, so that panning does not change them.
    Moment columnStart(Moment moment) const { return moment - (moment % step + step) % step; }
    bool operator==(const StackWindow&) const = default;
};

/// A block's way through the stack: it sinks as those under it are freed.
struct BlockShape {
    struct Piece {
        Moment start;
        Moment end;
        ByteCount base;
    };

    int block = BlockIndex::none;
    std::vector<Piece> pieces; ///< Each starts where the last ends.
};

struct BlockStack {
    /// Shows the fullest of its moments, so that no peak is lost.
    struct Column {
        Moment start;
        Moment end;
        Moment fullest;
        std::vector<ByteCount> tops; ///< Of each series.
    };

    std::vector<Column> columns;
    std::vector<BlockShape> shapes;

    /// Null for a moment that is out of view.
    const Column* columnAt(Moment moment) const;
};

BlockStack stackBlocks(const BlockIndex& index, const StackWindow& window);
/// The shape of one block, however small it is.
BlockShape shapeOfBlock(const BlockIndex& index, const BlockStack& stack, const HiddenSeries& hidden,
                        int block);
/// For each column, the most that these blocks hold at once.
std::vector<ByteCount> mostOfBlocks(const BlockIndex& index, const BlockStack& stack,
                                    const HiddenSeries& hidden, const std::vector<bool>& isCounted);
/// The first moment at which the most is allocated, from `start` until just before `end`.
Moment fullestMoment(const BlockIndex& index, Moment start, Moment end, const HiddenSeries& hidden);
/// The block at this height of the stack, or `none`.
int blockAtHeight(const BlockIndex& index, Moment moment, double height, const HiddenSeries& hidden);

} // namespace tensorbench::ui
