// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/training/row_groups.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace tensorbench::embedding {
namespace {

/// Collisions are mispredicted branches, so the hash table is sparse as long as it fits in the inner caches.
std::size_t slotCountFor(std::size_t lookups)
{
    constexpr std::size_t cachedSlots = 1 << 15;
    return std::bit_ceil(std::max({std::size_t{2}, 2 * lookups, std::min(8 * lookups, cachedSlots)}));
}

/// Sixteen neighbouring rows have one owner, because their optimizer states share a cache line.
int partOfRow(std::int32_t row, int partCount)
{
    const std::uint32_t hash = (static_cast<std::uint32_t>(row) >> 4) * 0x85EBCA6BU;
    return static_cast<int>(std::uint64_t{hash} * partCount >> 32);
}

} // namespace

std::size_t RowGrouper::bytesNeeded(std::size_t lookups)
{
    return lookups * (sizeof(RowUse) + sizeof(std::uint32_t) + sizeof(RowGroup)) +
           slotCountFor(lookups) * sizeof(RowGroup);
}

void RowGrouper::reserve(std::size_t lookups)
{
    if (lookups < m_uses.size())
        return;
    m_uses.resize(lookups + 1);
    m_slots.resize(slotCountFor(lookups));
    m_filledSlots.resize(lookups + 1);
    m_groups.resize(lookups);
}

std::int32_t RowGrouper::collectUses(const TableBags& bags, RowPart part)
{
    RowUse* const uses = m_uses.data();
    std::int32_t count = 0;
    const auto collect = [&, bags](const auto& isWanted) {
        for (int bag = 0; bag < bags.count; ++bag) {
            const float scale = bags.scaleOf(bag);
            for (std::int32_t position = bags.offsets[bag], end = bags.offsets[bag + 1]; position < end;
                 ++position) {
                // An unwanted use is overwritten by the next, which avoids a branch.
                const std::int32_t row = bags.indices[position];
                uses[count].row = row;
                uses[count].bag = bag;
                uses[count].weight = bags.weightAt(position, scale);
                count += isWanted(row) ? 1 : 0;
            }
        }
    };
    if (part.count == 1)
        collect([](std::int32_t) { return true; });
    else
        collect([part](std::int32_t row) { return partOfRow(row, part.count) == part.index; });
    return count;
}

std::span<const RowGroup> RowGrouper::group(const TableBags& bags, std::int64_t rowCount, RowPart part)
{
    const std::int32_t useCount = collectUses(bags, part);
    const std::size_t slotCount = slotCountFor(useCount);
    const auto mask = static_cast<std::uint32_t>(slotCount - 1);
    // Where every row can have a slot of its own, the hash is the row's number.
    const int shift = 32 - std::countr_zero(slotCount);
    const std::uint32_t multiplier =
        rowCount <= static_cast<std::int64_t>(slotCount) ? 1U << shift : 0x9E3779B1U;

    RowUse* const uses = m_uses.data();
    RowGroup* const slots = m_slots.data();
    std::uint32_t* const filled = m_filledSlots.data();
    std::size_t groupCount = 0;
    for (std::int32_t use = useCount - 1; use >= 0; --use) {
        const std::int32_t row = uses[use].row;
        std::uint32_t slot = static_cast<std::uint32_t>(row) * multiplier >> shift;
        // The difference is positive only for another row, and negative for an empty slot: one branch for
        // both.
        while ((slots[slot].row ^ row) > 0)
            slot = (slot + 1) & mask;
        const std::int32_t next = slots[slot].firstUse;
        uses[use].next = next;
        slots[slot] = {row, use};
        filled[groupCount] = slot;
        groupCount += next == noRowUse ? 1 : 0;
    }
    for (std::size_t index = 0; index < groupCount; ++index)
        m_groups[index] = std::exchange(slots[filled[groupCount - 1 - index]], {});
    return {m_groups.data(), groupCount};
}

} // namespace tensorbench::embedding
