// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/charts/memory/block_stack.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace tensorbench::ui {
namespace {

/// Goes forward through the events of the series that are shown.
class EventCursor {
public:
    EventCursor(const BlockIndex& index, const HiddenSeries& hidden)
        : m_next(index.events.data()), m_end(m_next + index.events.size()), m_hidden(hidden)
    {
    }

    Moment nextMoment() const { return m_next == m_end ? BlockIndex::never : m_next->moment; }

    template <typename Visit>
    void passThrough(Moment moment, Visit visit)
    {
        for (; m_next != m_end && m_next->moment <= moment; ++m_next) {
            if (!m_hidden[m_next->series])
                visit(*m_next);
        }
    }

private:
    const BlockIndex::Event* m_next;
    const BlockIndex::Event* m_end;
    HiddenSeries m_hidden;
};

/// The live blocks as a bitmap, with sums for each word and each group of words. An event costs three
/// additions, and a search passes over a whole word or group that is too small to hold a visible block.
class LiveBitmap {
public:
    explicit LiveBitmap(const BlockIndex& index)
        : m_index(index),
          m_groupBytes(index.blocks.size() / (fan * fan) + 1),
          m_wordBytes(m_groupBytes.size() * fan),
          m_words(m_wordBytes.size())
    {
    }

    void apply(const BlockIndex::Event& event)
    {
        const auto block = static_cast<std::size_t>(event.block);
        m_words[block / fan] ^= std::uint64_t{1} << block % fan;
        m_wordBytes[block / fan] += event.change;
        m_groupBytes[block / (fan * fan)] += event.change;
    }

    /// Calls `visit` with the number and the base of each block that the window shows on its own.
    template <typename Visit>
    void forEachVisible(const StackWindow& window, Visit visit) const
    {
        ByteCount base = 0;
        const auto passesOver = [&](ByteCount bytes) {
            const bool isUnseen = static_cast<double>(bytes) < window.leastBytes ||
                                  static_cast<double>(base) > window.top ||
                                  static_cast<double>(base + bytes) < window.bottom;
            base += isUnseen ? bytes : 0;
            return isUnseen;
        };
        for (std::size_t group = 0; group < m_groupBytes.size(); ++group) {
            if (passesOver(m_groupBytes[group]))
                continue;
            for (std::size_t word = group * fan; word < (group + 1) * fan; ++word) {
                if (m_words[word] == 0 || passesOver(m_wordBytes[word]))
                    continue;
                for (std::uint64_t bits = m_words[word]; bits != 0; bits &= bits - 1) {
                    const int number = static_cast<int>(word * fan) + std::countr_zero(bits);
                    const BlockIndex::Block& block = m_index.blocks[number];
                    if (passesOver(block.bytes))
                        continue;
                    if (static_cast<double>(std::min(block.end, m_index.last + 1) - block.start) >=
                        window.leastEvents)
                        visit(number, base);
                    base += block.bytes;
                }
            }
        }
    }

private:
    static constexpr std::size_t fan = 64;

    const BlockIndex& m_index;
    std::vector<ByteCount> m_groupBytes;
    std::vector<ByteCount> m_wordBytes;
    std::vector<std::uint64_t> m_words;
};

/// Sets each column's fullest moment, by the blocks that `counts` accepts. Returns their bytes at each.
template <typename Counts>
std::vector<ByteCount> findFullestMoments(const BlockIndex& index, const HiddenSeries& hidden,
                                          std::vector<BlockStack::Column>& columns, Counts counts)
{
    EventCursor cursor(index, hidden);
    ByteCount total = 0;
    std::vector<ByteCount> most;
    for (BlockStack::Column& column : columns) {
        most.push_back(-1);
        for (Moment moment = column.start; moment < column.end; moment = cursor.nextMoment()) {
            cursor.passThrough(moment, [&](const BlockIndex::Event& event) {
                total += counts(event.block) ? event.change : 0;
            });
            if (total > most.back()) {
                most.back() = total;
                column.fullest = moment;
            }
        }
    }
    return most;
}

void extendShape(BlockShape& shape, const BlockShape::Piece& piece, double tolerance)
{
    if (!shape.pieces.empty() &&
        static_cast<double>(std::abs(shape.pieces.back().base - piece.base)) <= tolerance)
        shape.pieces.back().end = piece.end;
    else
        shape.pieces.push_back(piece);
}

} // namespace

const BlockStack::Column* BlockStack::columnAt(Moment moment) const
{
    const auto column = std::ranges::upper_bound(columns, moment, {}, &Column::end);
    return column == columns.end() || column->start > moment ? nullptr : &*column;
}

BlockStack stackBlocks(const BlockIndex& index, const StackWindow& window)
{
    BlockStack stack;
    for (Moment start = window.columnStart(window.start); start < window.end; start += window.step)
        stack.columns.push_back(
            {std::max(start, index.first), std::min(start + window.step, index.last + 1), start});
    findFullestMoments(index, window.hidden, stack.columns, [](int) { return true; });

    EventCursor cursor(index, window.hidden);
    LiveBitmap live(index);
    std::vector<ByteCount> seriesBytes(index.series.size());
    std::vector<int> latestShape(index.blocks.size(), BlockIndex::none);
    for (BlockStack::Column& column : stack.columns) {
        cursor.passThrough(column.fullest, [&](const BlockIndex::Event& event) {
            live.apply(event);
            seriesBytes[event.series] += event.change;
        });
        std::partial_sum(seriesBytes.begin(), seriesBytes.end(), std::back_inserter(column.tops));
        live.forEachVisible(window, [&](int block, ByteCount base) {
            int& shape = latestShape[block];
            if (shape == BlockIndex::none || stack.shapes[shape].pieces.back().end != column.start) {
                shape = static_cast<int>(stack.shapes.size());
                stack.shapes.push_back({block});
            }
            extendShape(stack.shapes[shape], {column.start, column.end, base}, window.leastBytes / 8);
        });
    }
    return stack;
}

BlockShape shapeOfBlock(const BlockIndex& index, const BlockStack& stack, const HiddenSeries& hidden,
                        int block)
{
    BlockShape shape{block};
    if (block == BlockIndex::none || hidden[index.blocks[block].series])
        return shape;
    const BlockIndex::Block& life = index.blocks[block];
    EventCursor cursor(index, hidden);
    ByteCount base = 0;
    for (const BlockStack::Column& column : stack.columns) {
        const Moment start = std::max(column.start, life.start);
        const Moment end = std::min(column.end, life.end);
        if (start >= end)
            continue;
        cursor.passThrough(std::clamp(column.fullest, start, end - 1), [&](const BlockIndex::Event& event) {
            base += event.block < block ? event.change : 0;
        });
        extendShape(shape, {column.start, column.end, base}, 0);
    }
    return shape;
}

std::vector<ByteCount> mostOfBlocks(const BlockIndex& index, const BlockStack& stack,
                                    const HiddenSeries& hidden, const std::vector<bool>& isCounted)
{
    std::vector<BlockStack::Column> columns = stack.columns;
    return findFullestMoments(index, hidden, columns, [&](int block) { return isCounted[block]; });
}

Moment fullestMoment(const BlockIndex& index, Moment start, Moment end, const HiddenSeries& hidden)
{
    std::vector<BlockStack::Column> columns{{start, end, start}};
    findFullestMoments(index, hidden, columns, [](int) { return true; });
    return columns.front().fullest;
}

int blockAtHeight(const BlockIndex& index, Moment moment, double height, const HiddenSeries& hidden)
{
    ByteCount top = 0;
    for (int number = 0; height >= 0 && number < std::ssize(index.blocks); ++number) {
        const BlockIndex::Block& block = index.blocks[number];
        if (!block.isAliveAt(moment) || hidden[block.series])
            continue;
        top += block.bytes;
        if (static_cast<double>(top) > height)
            return number;
    }
    return BlockIndex::none;
}

} // namespace tensorbench::ui
