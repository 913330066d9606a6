// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/charts/memory/block_index.h"
#include "ui/support/theme.h"

#include <QString>

// How the memory chart names and colours blocks and moments.
namespace tensorbench::ui {

/// A column of the list of live blocks.
struct BlockColumn {
    enum class Kind { Name, Size, Detail, Start, End };

    Kind kind;
    Column heading;
    std::size_t source = 0; ///< A detail's column in the table.
};

std::vector<BlockColumn> blockColumns(const BlockIndex& index);
Json blockCell(const BlockIndex& index, int block, const BlockColumn& column);
/// Its cell in the column `name`, which may be empty.
std::string givenName(const BlockIndex& index, int block);
QColor colorOfSeries(const BlockIndex& index, std::size_t series, const Theme& colors);
QString bytesText(ByteCount bytes);
QString framesTitle(const BlockIndex& index);

/// A line for each frame, from `inner` out to `outer` or else the root, and at most so many.
QString describeFrames(const BlockIndex& index, int inner, int outer, int mostLines);
/// A line for each of its cells, then its frames.
QString describeBlock(const BlockIndex& index, int block, int mostFrames = 12);
/// "The peak, at event 120 (backward, layer 3): 2 GiB allocated, 3 GiB reserved, 1 GiB of it unused"
QString describeMoment(const BlockIndex& index, Moment moment, ByteCount allocated);

} // namespace tensorbench::ui
