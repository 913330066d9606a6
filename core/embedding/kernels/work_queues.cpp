// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/kernels/work_queues.h"

#include <algorithm>

namespace tensorbench::embedding {
namespace {

/// Smaller pieces would balance the threads better, but prefetching starts anew with each.
constexpr std::size_t lookupsInPiece = 1280;
/// With fewer pieces than this for each thread, only equal shares keep the threads balanced.
constexpr std::uint32_t piecesToBalance = 4;

} // namespace

WorkQueues::WorkQueues(WorkSplit split, std::size_t tableCount, int threads)
    : m_split(threads == 1 ? WorkSplit::NextTable : split),
      m_tableCount(static_cast<std::uint32_t>(tableCount)),
      m_queues(m_split == WorkSplit::NextTable ? 1 : threads)
{
}

void WorkQueues::refill(std::size_t lookups)
{
    const auto queues = static_cast<std::uint32_t>(m_queues.size());
    if (m_split != WorkSplit::NextTable) {
        m_sliceCount =
            std::clamp<std::size_t>(lookups / m_tableCount / lookupsInPiece, 1, piecesToBalance * queues);
        if (m_split == WorkSplit::ByBags || m_tableCount < piecesToBalance * queues)
            m_sliceCount = (m_sliceCount + queues - 1) / queues * queues;
    }
    const std::uint64_t pieces = std::uint64_t{m_tableCount} * m_sliceCount;
    for (std::uint32_t queue = 0; queue < queues; ++queue) {
        m_queues[queue].next.store(pieces * queue / queues, std::memory_order_relaxed);
        m_queues[queue].end = pieces * (queue + 1) / queues;
    }
}

WorkPiece WorkQueues::piece(std::uint32_t number) const
{
    // A queue has this many consecutive slices of a table.
    const std::uint32_t run = m_split == WorkSplit::ByBags ? m_sliceCount / m_queues.size() : m_sliceCount;
    return {number / run % m_tableCount, number / run / m_tableCount * run + number % run, m_sliceCount};
}

} // namespace tensorbench::embedding
