// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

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
    using PieceIndex = std::int32_t;
    static constexpr PieceIndex noPiece = -1;

    /// A part of a segment, linked to its neighbours there.
    struct Piece {
        Address address = 0;
        std::int64_t bytes = 0;
        PieceIndex before = noPiece, after = noPiece;
        bool isSmall = false;
        bool inUse = false;
    };
    struct FreePiece {
        std::int64_t bytes = 0;
        Address address = 0;
        PieceIndex index = noPiece;
    };
    /// Sorted by size, then by address. A pool is short, so a vector is several times faster than a tree.
    using Pool = std::vector<FreePiece>;

    Pool& poolOf(bool isSmall) { return isSmall ? m_smallPool : m_largePool; }
    void addToPool(PieceIndex index);
    void removeFromPool(PieceIndex index);
    PieceIndex addPiece(const Piece& piece);
    PieceIndex reserveSegment(std::int64_t bytes, bool isSmall);
    void absorbNext(PieceIndex index);

    std::int64_t m_capacity;
    SegmentOrder m_order;
    std::vector<Piece> m_pieces;
    std::vector<PieceIndex> m_unusedIndices;
    /// The piece last allocated at each address. Entries stay after a release, since addresses repeat.
    std::unordered_map<Address, PieceIndex> m_pieceAt;
    Pool m_smallPool, m_largePool;
    std::int64_t m_addressesUsed = 0;
    std::int64_t m_allocated = 0, m_peakAllocated = 0;
    std::int64_t m_reserved = 0, m_peakReserved = 0;
};

} // namespace tensorbench::memory
