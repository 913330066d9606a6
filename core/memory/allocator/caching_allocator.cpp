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

template <typename Pool>
auto firstAtLeast(Pool& pool, std::int64_t bytes, std::int64_t address)
{
    return std::ranges::partition_point(pool, [&](const auto& piece) {
        return piece.bytes < bytes || (piece.bytes == bytes && piece.address < address);
    });
}

} // namespace

CachingAllocator::Address CachingAllocator::allocate(std::int64_t bytes)
{
    bytes = roundUp(bytes, granule);
    const bool isSmall = bytes <= largestSmallRequest;
    Pool& pool = poolOf(isSmall);
    PieceIndex index = noPiece;
    if (const auto bestFit = firstAtLeast(pool, bytes, 0); bestFit != pool.end()) {
        index = bestFit->index;
        pool.erase(bestFit);
    } else {
        index = reserveSegment(segmentFor(bytes), isSmall);
    }

    const Piece whole = m_pieces[index];
    const std::int64_t remainder = whole.bytes - bytes;
    if (isSmall ? remainder >= granule : remainder > largestSmallRequest) {
        const PieceIndex rest = addPiece({whole.address + bytes, remainder, index, whole.after, isSmall});
        if (whole.after != noPiece)
            m_pieces[whole.after].before = rest;
        m_pieces[index].after = rest;
        m_pieces[index].bytes = bytes;
        addToPool(rest);
    }
    m_pieces[index].inUse = true;
    m_pieceAt[whole.address] = index;
    m_allocated += m_pieces[index].bytes;
    m_peakAllocated = std::max(m_peakAllocated, m_allocated);
    return whole.address;
}

void CachingAllocator::free(Address address)
{
    PieceIndex index = m_pieceAt.at(address);
    Piece& piece = m_pieces[index];
    piece.inUse = false;
    m_allocated -= piece.bytes;

    if (piece.after != noPiece && !m_pieces[piece.after].inUse) {
        removeFromPool(piece.after);
        absorbNext(index);
    }
    if (piece.before != noPiece && !m_pieces[piece.before].inUse) {
        index = piece.before;
        removeFromPool(index);
        absorbNext(index);
    }
    addToPool(index);
}

CachingAllocator::PieceIndex CachingAllocator::reserveSegment(std::int64_t bytes, bool isSmall)
{
    if (m_reserved + bytes > m_capacity)
        releaseFreeSegments();
    m_addressesUsed += bytes;
    const Address address =
        m_order == SegmentOrder::Rising ? m_addressesUsed - bytes : INT64_MAX - m_addressesUsed;
    m_reserved += bytes;
    m_peakReserved = std::max(m_peakReserved, m_reserved);
    return addPiece({.address = address, .bytes = bytes, .isSmall = isSmall});
}

void CachingAllocator::releaseFreeSegments()
{
    for (Pool* pool : {&m_smallPool, &m_largePool}) {
        std::erase_if(*pool, [&](const FreePiece& entry) {
            if (const Piece& piece = m_pieces[entry.index]; piece.before != noPiece || piece.after != noPiece)
                return false;
            m_reserved -= entry.bytes;
            m_unusedIndices.push_back(entry.index);
            return true;
        });
    }
}

void CachingAllocator::addToPool(PieceIndex index)
{
    const Piece& piece = m_pieces[index];
    Pool& pool = poolOf(piece.isSmall);
    pool.insert(firstAtLeast(pool, piece.bytes, piece.address), {piece.bytes, piece.address, index});
}

void CachingAllocator::removeFromPool(PieceIndex index)
{
    const Piece& piece = m_pieces[index];
    Pool& pool = poolOf(piece.isSmall);
    pool.erase(firstAtLeast(pool, piece.bytes, piece.address));
}

CachingAllocator::PieceIndex CachingAllocator::addPiece(const Piece& piece)
{
    if (m_unusedIndices.empty()) {
        m_pieces.push_back(piece);
        return static_cast<PieceIndex>(m_pieces.size() - 1);
    }
    const PieceIndex index = m_unusedIndices.back();
    m_unusedIndices.pop_back();
    m_pieces[index] = piece;
    return index;
}

void CachingAllocator::absorbNext(PieceIndex index)
{
    Piece& piece = m_pieces[index];
    m_unusedIndices.push_back(piece.after);
    piece.bytes += m_pieces[piece.after].bytes;
    piece.after = m_pieces[piece.after].after;
    if (piece.after != noPiece)
        m_pieces[piece.after].before = index;
}

} // namespace tensorbench::memory
