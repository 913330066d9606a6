// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace tensorbench::embedding {

inline constexpr int cacheLineBytes = 64;

enum class PageSize { Huge, Small };

/// Zeroed memory straight from the system, on huge pages where they are asked for and offered.
class Pages {
public:
    Pages() = default;
    Pages(std::size_t bytes, PageSize pageSize);

    std::uint8_t* data() const { return m_data.get(); }
    std::size_t size() const { return m_size; }
    /// The share of the touched memory that the system did put on huge pages.
    double hugeFraction() const;

private:
    std::shared_ptr<std::uint8_t> m_data;
    std::size_t m_size = 0;
};

/// The largest cache that one processor can use.
std::size_t lastLevelCacheBytes();

} // namespace tensorbench::embedding
