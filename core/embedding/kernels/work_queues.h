// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/tables/pages.h"

#include <atomic>
#include <vector>

namespace tensorbench::embedding {

enum class WorkSplit {
    /// A thread has neighbouring tables, so each table stays in one core's cache, and two threads share at
    /// most one cache line of an output row.
    ByTables,
    /// A thread has consecutive samples in every table, and so whole output rows.
    ByBags,
    /// Each thread takes the next whole table, as in FBGEMM's operator.
    NextTable,
};

/// Consecutive bags of one table.
struct BagRange {
    int begin = 0;
    int end = 0;
};

/// One of `sliceCount` equal parts of a table's bags.
struct WorkPiece {
    std::size_t table = 0;
    std::int64_t slice = 0;
    std::int64_t sliceCount = 1;

    BagRange bags(int bagCount) const
    {
        return {static_cast<int>(bagCount * slice / sliceCount),
                static_cast<int>(bagCount * (slice + 1) / sliceCount)};
    }
};

/// Hands out a batch to threads. Each has the same queue in every batch, and helps with the others' queues
/// once its own is empty.
class WorkQueues {
public:
    WorkQueues(WorkSplit split, std::size_t tableCount, int threads);

    /// Fills the queues for a batch. No thread may be taking pieces.
    void refill(std::size_t lookups);

    /// Calls `work(piece)` until no piece is left. All threads call this at once.
    template <typename Work>
    void drain(int thread, const Work& work)
    {
        for (std::size_t step = 0; step < m_queues.size(); ++step) {
            Queue& queue = m_queues[(thread + step) % m_queues.size()];
            for (std::uint32_t number = queue.next++; number < queue.end; number = queue.next++)
                work(piece(number));
        }
    }

private:
    struct alignas(2 * cacheLineBytes) Queue {
        std::atomic<std::uint32_t> next = 0;
        std::uint32_t end = 0;
    };

    WorkPiece piece(std::uint32_t number) const;

    WorkSplit m_split;
    std::uint32_t m_tableCount;
    std::uint32_t m_sliceCount = 1;
    std::vector<Queue> m_queues;
};

} // namespace tensorbench::embedding
