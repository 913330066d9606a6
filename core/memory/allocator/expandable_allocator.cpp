// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/allocator/expandable_allocator.h"

#include <algorithm>

namespace tensorbench::memory {

ExpandableAllocator::ExpandableAllocator(std::int64_t capacity) : m_capacity(capacity)
{
    m_pools = {Pool{2 << 20, smallPoolStart, smallPoolStart, smallPoolStart}, Pool{20 << 20}};
}

ExpandableAllocator::Address ExpandableAllocator::allocate(std::int64_t bytes)
{
    bytes = (bytes + 511) / 512 * 512;
    Pool& pool = m_pools.at(bytes <= 1 << 20 ? 0 : 1);
    Address address = pool.top;
    if (const auto bestFit = pool.gapsBySize.lower_bound({bytes, INT64_MIN});
        bestFit != pool.gapsBySize.end()) {
        const auto [size, start] = *bestFit;
        address = start;
        pool.removeGap(start, size);
        if (size > bytes)
            pool.addGap(start + bytes, size - bytes);
    } else {
        pool.top += bytes;
        pool.highest = std::max(pool.highest, pool.top);
    }
    m_blocks[address] = bytes;
    m_peakAllocated = std::max(m_peakAllocated, m_allocated += bytes);
    m_peakInUsedPages = std::max(m_peakInUsedPages, bytesInUsedPages());
    return address;
}

std::int64_t ExpandableAllocator::bytesInUsedPages() const
{
    std::int64_t bytes = 0;
    for (const Pool& pool : m_pools)
        bytes += pool.pagesUpTo(pool.top) - pool.bytesInFreePages;
    return bytes;
}

void ExpandableAllocator::free(Address address)
{
    Pool& pool = m_pools.at(address < 0 ? 0 : 1);
    Address end = address + m_blocks.extract(address).mapped();
    m_allocated -= end - address;
    if (const auto next = pool.gaps.find(end); next != pool.gaps.end()) {
        end += next->second;
        pool.removeGap(next->first, next->second);
    }
    if (auto before = pool.gaps.lower_bound(address); before != pool.gaps.begin()) {
        if (const auto [start, size] = *--before; start + size == address) {
            address = start;
            pool.removeGap(start, size);
        }
    }
    if (end == pool.top)
        pool.top = address;
    else
        pool.addGap(address, end - address);
}

std::int64_t ExpandableAllocator::peakReserved() const
{
    std::int64_t everMapped = 0;
    for (const Pool& pool : m_pools)
        everMapped += pool.pagesUpTo(pool.highest);
    return std::max(m_peakInUsedPages, std::min(everMapped, m_capacity));
}

std::int64_t ExpandableAllocator::Pool::wholePagesIn(Address address, std::int64_t bytes) const
{
    return std::max<std::int64_t>((address + bytes - start) / page * page - pagesUpTo(address), 0);
}

void ExpandableAllocator::Pool::addGap(Address address, std::int64_t bytes)
{
    gaps[address] = bytes;
    gapsBySize.emplace(bytes, address);
    bytesInFreePages += wholePagesIn(address, bytes);
}

void ExpandableAllocator::Pool::removeGap(Address address, std::int64_t bytes)
{
    gaps.erase(address);
    gapsBySize.erase({bytes, address});
    bytesInFreePages -= wholePagesIn(address, bytes);
}

} // namespace tensorbench::memory
