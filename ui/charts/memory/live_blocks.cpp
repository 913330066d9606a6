// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/memory/live_blocks.h"

#include "core/report/cells.h"
#include "ui/charts/memory/block_wording.h"
#include "ui/support/strings.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace tensorbench::ui {
namespace {

void keepMatchingBlocks(const BlockIndex& index, const QString& text, std::vector<int>& blocks)
{
    const auto matches = [&](const std::string& words) {
        return toQt(words).contains(text, Qt::CaseInsensitive);
    };
    std::vector<bool> stackMatches;
    stackMatches.reserve(index.frames.size());
    for (const BlockIndex::Frame& frame : index.frames)
        stackMatches.push_back((frame.parent != BlockIndex::none && stackMatches[frame.parent]) ||
                               matches(frame.label));
    std::vector<BlockColumn> columns = blockColumns(index);
    std::erase_if(columns, [](const BlockColumn& column) {
        return column.kind != BlockColumn::Kind::Name && column.kind != BlockColumn::Kind::Detail;
    });
    std::erase_if(blocks, [&](int number) {
        const BlockIndex::Block& block = index.blocks[number];
        if ((block.frame != BlockIndex::none && stackMatches[block.frame]) ||
            (!index.chart.series.empty() && matches(index.series[block.series].name)))
            return false;
        return std::ranges::none_of(columns, [&](const BlockColumn& column) {
            return matches(displayCell(blockCell(index, number, column), column.heading.unit));
        });
    });
}

/// Text comes after numbers, in natural order: "layer 9" before "layer 10".
void sortBlocksBy(const BlockIndex& index, const BlockColumn& column, bool descending,
                  std::vector<int>& blocks)
{
    struct Key {
        int block;
        double number;
        std::string text;
    };
    std::vector<Key> keys;
    keys.reserve(blocks.size());
    for (const int block : blocks) {
        const Json cell = blockCell(index, block, column);
        const double number = cellNumber(cell);
        keys.push_back(std::isnan(number) ? Key{block, HUGE_VAL, exactCell(cell)} : Key{block, number, {}});
    }
    const auto precedes = [](const Key& one, const Key& other) {
        return one.number != other.number ? one.number < other.number
                                          : strverscmp(one.text.c_str(), other.text.c_str()) < 0;
    };
    std::ranges::stable_sort(keys, [&](const Key& one, const Key& other) {
        return descending ? precedes(other, one) : precedes(one, other);
    });
    std::ranges::transform(keys, blocks.begin(), &Key::block);
}

} // namespace

LiveBlocks findLiveBlocks(const BlockIndex& index, const LiveQuery& query)
{
    LiveBlocks live{.seriesBytes = std::vector<ByteCount>(index.series.size())};
    for (int number = 0; number < std::ssize(index.blocks); ++number) {
        if (index.blocks[number].isAliveAt(query.moment)) {
            live.matches.push_back(number);
            live.bytes += index.blocks[number].bytes;
        }
    }
    live.count = live.matches.size();
    if (!query.text.isEmpty())
        keepMatchingBlocks(index, query.text, live.matches);
    for (const int number : live.matches)
        live.seriesBytes[index.blocks[number].series] += index.blocks[number].bytes;
    std::ranges::sort(live.matches, [&](int one, int other) {
        return std::tie(index.blocks[other].bytes, index.blocks[one].row) <
               std::tie(index.blocks[one].bytes, index.blocks[other].row);
    });
    const std::vector<BlockColumn> columns = blockColumns(index);
    if (query.sortColumn >= 0 && query.sortColumn < std::ssize(columns))
        sortBlocksBy(index, columns[query.sortColumn], query.descending, live.matches);
    return live;
}

std::vector<bool> searchAllBlocks(const BlockIndex& index, const QString& text)
{
    std::vector<int> blocks(index.blocks.size());
    std::iota(blocks.begin(), blocks.end(), 0);
    keepMatchingBlocks(index, text, blocks);
    std::vector<bool> isFound(index.blocks.size());
    for (const int block : blocks)
        isFound[block] = true;
    return isFound;
}

} // namespace tensorbench::ui
