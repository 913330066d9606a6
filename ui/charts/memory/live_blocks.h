// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/memory/block_index.h"

#include <QString>

namespace tensorbench::ui {

struct LiveQuery {
    Moment moment = 0;
    /// Keeps the blocks that have it in their name, series, details or frames, in any letter case.
    QString text;
    /// One of blockColumns(). Without one, and among equals, the largest come first.
    int sortColumn = BlockIndex::none;
    bool descending = false;

    bool operator==(const LiveQuery&) const = default;
};

/// What is alive at a moment.
struct LiveBlocks {
    std::vector<int> matches;
    std::vector<ByteCount> seriesBytes; ///< Of the matches.
    /// Of all live blocks, whether they match or not.
    std::size_t count = 0;
    ByteCount bytes = 0;
};

LiveBlocks findLiveBlocks(const BlockIndex& index, const LiveQuery& query);
/// For each block of the whole timeline, whether a query's text keeps it.
std::vector<bool> searchAllBlocks(const BlockIndex& index, const QString& text);

} // namespace tensorbench::ui
