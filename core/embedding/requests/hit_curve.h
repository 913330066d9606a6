// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace tensorbench::embedding {

/// The exact hits of a cache of whole rows that starts empty and evicts the least recently used (LRU), for
/// every size at once. The first lookup of a row is a miss at any size.
class HitCurve {
public:
    /// Takes fewer than 2^31 lookups. `heartbeat` is called often, and throws to stop the work.
    HitCurve(std::span<const std::int32_t> lookups, const std::function<void()>& heartbeat);

    std::int64_t lookups() const { return m_lookups; }
    std::int64_t distinctRows() const { return m_lookups - mostHits(); }
    /// The hits of a cache that never evicts.
    std::int64_t mostHits() const { return m_hits.back(); }
    std::int64_t hits(std::int64_t cachedRows) const;
    /// The smallest cache that gets this percentage of mostHits().
    std::int64_t rowsForPercentOfHits(int percent) const;

private:
    std::int64_t m_lookups;
    std::vector<std::int32_t> m_hits; ///< By cached rows, from 0.
};

} // namespace tensorbench::embedding
