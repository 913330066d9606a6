// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <utility>

namespace tensorbench::memory {

/// PyTorch's allocator with expandable_segments: each pool is one range of addresses, whose pages are mapped
/// as they are needed. Free pages are unmapped only when the memory runs out.
class ExpandableAllocator {
public:
    using Address = std::int64_t;
    /// The small pool lies below zero and the large one above, so their addresses never meet.
    static constexpr Address smallPoolStart = INT64_MIN / 2;

    /// Allocation continues past `capacity`, so that peakReserved() gives the amount needed.
    explicit ExpandableAllocator(std::int64_t capacity);

    Address allocate(std::int64_t bytes);
    void free(Address address);
    /// Later blocks would map the same pages again, so the peaks do not change.
    void releaseFreeSegments() {}

    std::int64_t pageBytes(Address address) const { return m_pools.at(address < 0 ? 0 : 1).page; }
    std::int64_t allocated() const { return m_allocated; }
    std::int64_t peakAllocated() const { return m_peakAllocated; }
    std::int64_t peakReserved() const;
    /// What stays mapped now if every free page is unmapped.
    std::int64_t bytesInUsedPages() const;

private:
    struct Pool {
        std::int64_t page = 0;
        Address start = 0;
        Address top = 0;     ///< The end of the last block in use.
        Address highest = 0; ///< That `top` has been.
        std::map<Address, std::int64_t> gaps{};
        std::set<std::pair<std::int64_t, Address>> gapsBySize{};
        std::int64_t bytesInFreePages = 0; ///< Within the gaps.

        std::int64_t pagesUpTo(Address end) const { return (end - start + page - 1) / page * page; }
        std::int64_t wholePagesIn(Address address, std::int64_t bytes) const;
        void addGap(Address address, std::int64_t bytes);
        void removeGap(Address address, std::int64_t bytes);
    };

    std::int64_t m_capacity;
    std::array<Pool, 2> m_pools;
    std::map<Address, std::int64_t> m_blocks;
    std::int64_t m_allocated = 0, m_peakAllocated = 0, m_peakInUsedPages = 0;
};

} // namespace tensorbench::memory
