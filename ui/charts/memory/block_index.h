// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/runs/table_ref.h"

#include <cstdint>
#include <limits>

namespace tensorbench::ui {

/// The number of an event.
using Moment = std::int64_t;
using ByteCount = std::int64_t;

/// The tables of a memory chart, checked and sorted. It never changes, so any thread may read it.
struct BlockIndex {
    static constexpr int none = -1;
    static constexpr Moment never = std::numeric_limits<Moment>::max();
    /// Any further values of the series column share the last series.
    static constexpr std::size_t mostSeries = 24;

    struct Block {
        Moment start;
        Moment end;
        ByteCount bytes;
        int row;
        int frame;
        int series;

        bool isAliveAt(Moment moment) const { return start <= moment && moment < end; }
    };
    struct Event {
        Moment moment;
        ByteCount change;
        int block;
        int series;
    };
    struct Series {
        std::string name;
        std::size_t color = 0; ///< One of `colorCount`.
    };
    struct Frame {
        int parent; ///< An earlier frame, or `none`.
        std::string label;
    };
    struct Span {
        Moment start;
        Moment end;
        std::string label;
    };
    struct Reservation {
        Moment moment;
        ByteCount bytes;
    };
    struct Guide {
        std::string label;
        bool isMoment;
        double value;
    };

    Chart chart;
    TableRef table;
    /// From the bottom of the stack up: by series, then by age. A block's number is its place here.
    std::vector<Block> blocks;
    std::vector<int> blockOfRow;
    std::vector<Event> events; ///< In order of time, like the spans of a band and the reservations.
    /// Those whose bytes live longest come first, so that the bottom of the stack lies still.
    std::vector<Series> series;
    std::size_t colorCount = 0;
    std::vector<Frame> frames;
    std::vector<std::vector<Span>> bands; ///< One for each level that has spans.
    std::vector<Reservation> reservations;
    std::vector<Guide> guides;
    Moment first = 0;
    Moment last = 0;
    Moment peak = 0; ///< The first moment at which the most is allocated.
    ByteCount peakBytes = 0;
    /// Rows of any of the tables that were left out, or whose frame or parent was.
    std::size_t faultyRows = 0;

    /// The most that is reserved from `start` until just before `end`. Empty where nothing is known.
    std::optional<ByteCount> reservedIn(Moment start, Moment end) const;
    /// Null where the band has no span at that moment.
    const Span* spanAt(std::size_t band, Moment moment) const;
};

/// The names of the tables that a memory chart reads.
std::vector<std::string> memoryTables(const Chart& chart);
/// The report must no longer change. Its tables may hold anything.
BlockIndex indexBlocks(const Chart& chart, const std::shared_ptr<const Report>& report);

} // namespace tensorbench::ui
