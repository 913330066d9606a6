// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/allocator/caching_allocator.h"

#include <algorithm>

namespace tensorbench::memory {
namespace {

// As in c10/core/AllocatorConfig.h.
constexpr std::int64_t mebibyte = 1 << 20;
constexpr std::int64_t granule = 512;
constexpr std::int64_t largestSmallRequest = mebibyte;
constexpr std::int64_t smallSegment = 2 * mebibyte;
constexpr std::int64_t sharedLargeSegment = 20 * mebibyte;
constexpr std::int64_t smallestOwnSegment = 10 * mebibyte;
constexpr std::int64_t ownSegmentGranule = 2 * mebibyte;

std::int64_t roundUp(std::int64_t bytes, std::int64_t multiple)
{
    return (bytes + multiple - 1) / multiple * multiple;
}

std::int64_t segmentFor(std::int64_t bytes)
{
    if (bytes <= largestSmallRequest)
        return smallSegment;
    return bytes < smallestOwnSegment ? sharedLargeSegment : roundUp(bytes, ownSegmentGranule);
}

} // namespace

CachingAllocator::Address CachingAllocator::allocate(std::int64_t bytes)
{
    bytes = roundUp(bytes, granule);
    const bool isSmall = bytes <= largestSmallRequest;
    Pool& pool = poolOf(isSmall);
    Address address = 0;
    if (const auto bestFit = pool.lower_bound({bytes, 0}); bestFit != pool.end()) {
        address = bestFit->second;
        pool.erase(bestFit);
    } else {
        address = reserveSegment(segmentFor(bytes), isSmall);
    }

    Piece& piece = m_pieces.at(address);
    const std::int64_t remainder = piece.bytes - bytes;
    if (isSmall ? remainder >= granule : remainder > largestSmallRequest) {
        m_pieces.emplace(address + bytes, Piece{remainder, piece.segment, isSmall});
        pool.emplace(remainder, address + bytes);
        piece.bytes = bytes;
    }
    piece.inUse = true;
    m_allocated += piece.bytes;
    m_peakAllocated = std::max(m_peakAllocated, m_allocated);
    return address;
}

void CachingAllocator::free(Address address)
{
    auto piece = m_pieces.find(address);
    Pool& pool = poolOf(piece->second.isSmall);
    piece->second.inUse = false;
    m_allocated -= piece->second.bytes;

    if (const auto next = std::next(piece); sharesSegmentWithNext(piece) && !next->second.inUse) {
        pool.erase({next->second.bytes, next->first});
        absorbNext(piece);
    }
    if (address != piece->second.segment && !std::prev(piece)->second.inUse) {
        --piece;
        pool.erase({piece->second.bytes, piece->first});
        absorbNext(piece);
    }
    pool.emplace(piece->second.bytes, piece->first);
}

CachingAllocator::Address CachingAllocator::reserveSegment(std::int64_t bytes, bool isSmall)
{
    if (m_reserved + bytes > m_capacity)
        releaseFreeSegments();
    m_addressesUsed += bytes;
    const Address address =
        m_order == SegmentOrder::Rising ? m_addressesUsed - bytes : INT64_MAX - m_addressesUsed;
    m_pieces.emplace(address, Piece{bytes, address, isSmall});
    m_reserved += bytes;
    m_peakReserved = std::max(m_peakReserved, m_reserved);
    return address;
}

void CachingAllocator::releaseFreeSegments()
{
    for (Pool* pool : {&m_smallPool, &m_largePool}) {
        for (auto entry = pool->begin(); entry != pool->end();) {
            const auto piece = m_pieces.find(entry->second);
            if (piece->first != piece->second.segment || sharesSegmentWithNext(piece)) {
                ++entry;
                continue;
            }
            m_reserved -= piece->second.bytes;
            m_pieces.erase(piece);
            entry = pool->erase(entry);
        }
    }
}

bool CachingAllocator::sharesSegmentWithNext(Pieces::const_iterator piece) const
{
    const auto next = std::next(piece);
    return next != m_pieces.end() && next->second.segment == piece->second.segment;
}

void CachingAllocator::absorbNext(Pieces::iterator piece)
{
    const auto next = std::next(piece);
    piece->second.bytes += next->second.bytes;
    m_pieces.erase(next);
}

} // namespace tensorbench::memory
