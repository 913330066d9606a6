// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace tensorbench::embedding {

/// One table's bags in a batch.
struct TableBags {
    const std::int32_t* indices = nullptr; ///< The whole batch's, as are the weights.
    const float* weights = nullptr;
    const std::int32_t* offsets = nullptr; ///< count + 1 positions.
    int count = 0;
    bool isMean = false;

    std::int32_t lookups() const { return offsets[count] - offsets[0]; }
    /// The factor on the gradient of a bag that is not empty.
    float scaleOf(int bag) const
    {
        return isMean ? 1 / static_cast<float>(offsets[bag + 1] - offsets[bag]) : 1;
    }
    float weightAt(std::int32_t position, float scale) const
    {
        return weights != nullptr ? weights[position] * scale : scale;
    }
};

inline constexpr std::int32_t noRowUse = -1;

/// An occurrence of a row in a bag.
struct RowUse {
    std::int32_t row = 0;
    std::int32_t bag = 0;
    float weight = 0;
    std::int32_t next = noRowUse; ///< The row's next use in the batch.
};

struct RowGroup {
    std::int32_t row = -1;
    std::int32_t firstUse = noRowUse;
};

/// One of several disjoint sets of a table's rows, so that threads can share a table without locks.
struct RowPart {
    int index = 0;
    int count = 1;
};

/// Finds the distinct rows of a request, and links the uses of each in the order of the request. A hash table
/// does this in one pass, where a radix sort of row numbers takes three or four.
class RowGrouper {
public:
    static std::size_t bytesNeeded(std::size_t lookups);
    /// Makes room for requests of this length, so that group() allocates nothing.
    void reserve(std::size_t lookups);

    std::span<const RowGroup> group(const TableBags& bags, std::int64_t rowCount, RowPart part);
    const RowUse* uses() const { return m_uses.data(); }

private:
    std::int32_t collectUses(const TableBags& bags, RowPart part);

    std::vector<RowUse> m_uses;
    std::vector<RowGroup> m_slots; ///< The hash table. It is empty between calls.
    std::vector<std::uint32_t> m_filledSlots;
    std::vector<RowGroup> m_groups;
};

} // namespace tensorbench::embedding
