// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/tables/pages.h"

#include <algorithm>
#include <bit>
#include <numeric>

#define TENSORBENCH_ALWAYS_INLINE __attribute__((always_inline)) inline

namespace tensorbench::embedding {

enum class Prefetch {
    None, ///< For a table that stays in the innermost cache.
    Keep,
    /// For rows that will not be read again soon. They bypass the outer caches, and leave those to the
    /// smaller tables and to the page tables, which a lookup in a large table waits for longest.
    Transient,
    /// Fetches into the second-level cache alone. On Zen 4 this keeps more rows in flight.
    SecondLevel,
};

/// A table up to this size soon lies in the second-level cache, so it gains nothing from SecondLevel.
inline constexpr std::int64_t secondLevelTableBytes = 128 << 10;

/// Whether rows laid end to end can touch one more cache line than their length suggests.
constexpr bool rowsStraddle(std::size_t stride)
{
    const std::size_t latestStart = cacheLineBytes - std::gcd(stride, cacheLineBytes);
    return (latestStart + stride - 1) / cacheLineBytes > (stride - 1) / cacheLineBytes;
}

/// Wide rows go less far ahead, since what is on its way must stay in the cache until it is read.
constexpr std::ptrdiff_t rowsAhead(std::size_t stride, Prefetch mode)
{
    if (mode == Prefetch::SecondLevel)
        return std::clamp<std::ptrdiff_t>(16384 / static_cast<std::ptrdiff_t>(stride), 4, 96);
    if (stride <= cacheLineBytes)
        return 36;
    return std::clamp<std::ptrdiff_t>(4608 / static_cast<std::ptrdiff_t>(stride), 4, 32);
}

/// A prefetch into the innermost cache holds up the processor until its page is translated. So a row's first
/// line goes far ahead, alone, and its other lines follow when the translation is at hand.
constexpr std::ptrdiff_t otherLinesAhead(std::size_t stride, Prefetch mode)
{
    return rowsAhead(stride, mode) / (mode == Prefetch::SecondLevel ? 1 : 2);
}

template <Prefetch Mode>
TENSORBENCH_ALWAYS_INLINE void prefetchLine(const std::uint8_t* address)
{
    constexpr int keptLocality = Mode == Prefetch::SecondLevel ? 2 : 3;
    __builtin_prefetch(address, 0, Mode == Prefetch::Transient ? 0 : keptLocality);
}

/// GCC would otherwise hoist an address for every offset from this one out of a loop, and run out of
/// registers.
TENSORBENCH_ALWAYS_INLINE const std::uint8_t* inOneRegister(const std::uint8_t* address)
{
    asm("" : "+r"(address));
    return address;
}

/// The rows that a kernel reads from a table, in order. Prefetching runs ahead of it, whatever bags they are
/// in.
struct RowStream {
    RowStream() = default;
    RowStream(const std::uint8_t* firstRow, std::size_t rowStride, Prefetch mode)
        : rows(firstRow),
          stride(rowStride),
          prefetch(mode),
          straddles(rowsStraddle(rowStride)),
          farDistance(rowsAhead(rowStride, mode)),
          nearDistance(otherLinesAhead(rowStride, mode))
    {
    }

    const std::uint8_t* rows = nullptr;
    std::size_t stride = 0;
    Prefetch prefetch = Prefetch::None;
    bool straddles = false;
    std::ptrdiff_t farDistance = 0;
    std::ptrdiff_t nearDistance = 0;
    const std::int32_t* indices = nullptr;

    TENSORBENCH_ALWAYS_INLINE const std::uint8_t* row(std::ptrdiff_t position) const
    {
        return rows + static_cast<std::uint32_t>(indices[position]) * stride;
    }

    /// Asks for the first rows, to which none looks ahead. Returns the position at which looking ahead must
    /// stop.
    std::ptrdiff_t start(std::ptrdiff_t begin, std::ptrdiff_t end) const;

    /// Call it for each position before the stop. The kernel reads `bytes` bytes of each row, from `offset`.
    template <Prefetch Mode>
    TENSORBENCH_ALWAYS_INLINE void lookAhead(std::ptrdiff_t position, std::size_t offset,
                                             std::size_t bytes) const
    {
        prefetchLine<Mode>(row(position + farDistance) + offset);
        if (bytes <= cacheLineBytes && !straddles)
            return;
        const std::uint8_t* const near = inOneRegister(row(position + nearDistance) + offset);
#pragma GCC unroll 16
        for (std::size_t line = cacheLineBytes; line < bytes; line += cacheLineBytes)
            prefetchLine<Mode>(near + line);
        if (straddles)
            prefetchLine<Mode>(near + bytes - 1);
    }

    /// Asks for what looking ahead leaves out at the end.
    void finish(std::ptrdiff_t stop, std::ptrdiff_t end) const;

    /// The processor's own prefetcher loses the indices at every page, and would let them crowd the outer
    /// caches.
    TENSORBENCH_ALWAYS_INLINE void askForIndices(std::ptrdiff_t position) const
    {
        constexpr int aheadBytes = 1024;
        // In integers, as a pointer may not lie past the end of its array.
        const auto address = reinterpret_cast<std::uintptr_t>(indices + position) + aheadBytes;
        prefetchLine<Prefetch::Transient>(std::bit_cast<const std::uint8_t*>(address));
        prefetchLine<Prefetch::Transient>(std::bit_cast<const std::uint8_t*>(address + cacheLineBytes));
    }

private:
    void askFor(const std::uint8_t* address) const;
    void askForOtherLines(std::ptrdiff_t begin, std::ptrdiff_t end) const;
};

} // namespace tensorbench::embedding
