// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/requests/hit_curve.h"

#include <boost/sort/spreadsort/integer_sort.hpp>

#include <algorithm>
#include <bit>
#include <numeric>

namespace tensorbench::embedding {
namespace {

/// A set of positions that counts its members below a position: a bit for each, and a Fenwick tree over the
/// words of bits. It takes under a fifth of a byte for a position, so it stays in the processor's cache.
class CountedPositions {
public:
    explicit CountedPositions(std::size_t size) : m_words(size / 64 + 1), m_tree(m_words.size() + 1) {}

    void insert(std::size_t position)
    {
        m_words[position / 64] |= std::uint64_t{1} << position % 64;
        for (std::size_t node = position / 64 + 1; node < m_tree.size(); node += node & -node)
            ++m_tree[node];
    }

    std::int32_t countBelow(std::size_t position) const
    {
        std::int32_t count =
            std::popcount(m_words[position / 64] & ((std::uint64_t{1} << position % 64) - 1));
        for (std::size_t node = position / 64; node > 0; node &= node - 1)
            count += m_tree[node];
        return count;
    }

private:
    std::vector<std::uint64_t> m_words;
    std::vector<std::int32_t> m_tree;
};

/// For each lookup, the position of the previous lookup of its row, or -1.
std::vector<std::int32_t> previousLookups(std::span<const std::int32_t> lookups)
{
    std::vector<std::uint64_t> byRow(lookups.size());
    for (std::size_t position = 0; position < lookups.size(); ++position)
        byRow[position] = static_cast<std::uint64_t>(lookups[position]) << 32 | position;
    boost::sort::spreadsort::integer_sort(byRow.begin(), byRow.end());
    std::vector<std::int32_t> previous(lookups.size(), -1);
    for (std::size_t index = 1; index < byRow.size(); ++index) {
        if (byRow[index] >> 32 == byRow[index - 1] >> 32)
            previous[static_cast<std::uint32_t>(byRow[index])] = static_cast<std::int32_t>(byRow[index - 1]);
    }
    return previous;
}

} // namespace

HitCurve::HitCurve(std::span<const std::int32_t> lookups, const std::function<void()>& heartbeat)
    : m_lookups(std::ssize(lookups)), m_hits(1)
{
    // A lookup hits in every cache that is as large as its stack distance: the number of distinct rows from
    // its row's previous lookup on. That is all the lookups since, less those whose row has come again.
    const std::vector<std::int32_t> previous = previousLookups(lookups);
    CountedPositions repeated(lookups.size());
    std::int32_t repeats = 0;
    for (std::int32_t position = 0; position < m_lookups; ++position) {
        if (position % 65'536 == 0)
            heartbeat();
        const std::int32_t earlier = previous[position];
        if (earlier < 0)
            continue;
        const auto distance =
            static_cast<std::size_t>(position - earlier - (repeats - repeated.countBelow(earlier)));
        m_hits.resize(std::max(m_hits.size(), distance + 1));
        ++m_hits[distance];
        repeated.insert(earlier);
        ++repeats;
    }
    std::partial_sum(m_hits.begin(), m_hits.end(), m_hits.begin());
}

std::int64_t HitCurve::hits(std::int64_t cachedRows) const
{
    return m_hits[std::min(cachedRows, std::ssize(m_hits) - 1)];
}

std::int64_t HitCurve::rowsForPercentOfHits(int percent) const
{
    return std::ranges::lower_bound(m_hits, (mostHits() * percent + 99) / 100) - m_hits.begin();
}

} // namespace tensorbench::embedding
