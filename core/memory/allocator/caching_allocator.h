// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>

namespace tensorbench::memory {

/// The bookkeeping of PyTorch's CUDA caching allocator with its default settings, on one stream.
class CachingAllocator {
public:
    using Address = std::int64_t;

    /// Best fit breaks ties by address, so the order in which the driver places segments affects
    /// fragmentation.
    enum class SegmentOrder : std::uint8_t { Falling, Rising };

    /// Allocation continues past `capacity`, so that peakReserved() gives the amount needed.
    explicit CachingAllocator(std::int64_t capacity, SegmentOrder order = SegmentOrder::Falling)
        : m_capacity(capacity), m_order(order)
    {
    }

    Address allocate(std::int64_t bytes);
    void free(Address address);
    /// As torch.cuda.empty_cache() does.
    void releaseFreeSegments();

    std::int64_t allocated() const { return m_allocated; }
    std::int64_t reserved() const { return m_reserved; }
    std::int64_t peakAllocated() const { return m_peakAllocated; }
    std::int64_t peakReserved() const { return m_peakReserved; }

private:
    struct Piece {
        std::int64_t bytes = 0;
        Address segment = 0;
        bool isSmall = false;
        bool inUse = false;
    };
    using Pieces = std::map<Address, Piece>;
    using Pool = std::set<std::pair<std::int64_t, Address>>; ///< The free pieces, smallest first.

    Pool& poolOf(bool isSmall) { return isSmall ? m_smallPool : m_largePool; }
    Address reserveSegment(std::int64_t bytes, bool isSmall);
    bool sharesSegmentWithNext(Pieces::const_iterator piece) const;
    void absorbNext(Pieces::iterator piece);

    std::int64_t m_capacity;
    SegmentOrder m_order;
    Pieces m_pieces;
    Pool m_smallPool, m_largePool;
    std::int64_t m_addressesUsed = 0;
    std::int64_t m_allocated = 0, m_peakAllocated = 0;
    std::int64_t m_reserved = 0, m_peakReserved = 0;
};

} // namespace tensorbench::memory
