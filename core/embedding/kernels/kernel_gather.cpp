// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/kernels/kernel.h"

namespace tensorbench::embedding {
namespace {

/// `Lines` is what a row's length suggests, or 0 for any number.
template <std::size_t Lines, bool Straddles, Prefetch Mode>
bool gatherRows(const KernelTask& task)
{
    RowStream stream = task.stream;
    stream.straddles = Straddles;
    const std::size_t bytes = stream.stride;
    // This lets the compiler unroll the prefetches.
    if constexpr (Lines > 0) {
        if (bytes <= (Lines - 1) * cacheLineBytes || bytes > Lines * cacheLineBytes)
            __builtin_unreachable();
    }

    std::uint8_t seen = 0;
    const auto touch = [&](std::ptrdiff_t position) {
        const std::uint8_t* const row = stream.row(position);
#pragma GCC unroll 4
        for (std::size_t line = 0; line < (Lines > 0 ? Lines * cacheLineBytes : bytes);
             line += cacheLineBytes)
            seen ^= row[line];
        if (Straddles)
            seen ^= row[bytes - 1];
    };

    std::ptrdiff_t position = task.offsets[0];
    const std::ptrdiff_t end = task.offsets[task.bagCount];
    const std::ptrdiff_t stop = task.stream.start(position, end);
    constexpr std::ptrdiff_t stretch = 32;
    while (position < stop) {
        stream.askForIndices(position);
        for (const std::ptrdiff_t limit = std::min(position + stretch, stop); position < limit; ++position) {
            stream.lookAhead<Mode>(position, 0, bytes);
            touch(position);
        }
    }
    task.stream.finish(stop, end);
    while (position < end) {
        stream.askForIndices(position);
        const std::ptrdiff_t limit = std::min(position + stretch, end);
#pragma GCC unroll 4
        for (; position < limit; ++position)
            touch(position);
    }
    // The compiler must believe that the bytes are used.
    asm volatile("" : : "r"(seen));
    return true;
}

template <std::size_t Lines, bool Straddles>
bool gatherInMode(const KernelTask& task)
{
    if (task.stream.prefetch == Prefetch::SecondLevel)
        return gatherRows<Lines, Straddles, Prefetch::SecondLevel>(task);
    return task.stream.prefetch == Prefetch::Transient
               ? gatherRows<Lines, Straddles, Prefetch::Transient>(task)
               : gatherRows<Lines, Straddles, Prefetch::Keep>(task);
}

template <bool Straddles>
Kernel gatherOfLines(int lines)
{
    switch (lines) {
    case 1:
        return gatherInMode<1, Straddles>;
    case 2:
        return gatherInMode<2, Straddles>;
    case 3:
        return gatherInMode<3, Straddles>;
    case 4:
        return gatherInMode<4, Straddles>;
    default:
        return gatherInMode<0, Straddles>;
    }
}

} // namespace

Kernel gatherKernel(int stride)
{
    const int lines = (stride + cacheLineBytes - 1) / cacheLineBytes;
    return rowsStraddle(stride) ? gatherOfLines<true>(lines) : gatherOfLines<false>(lines);
}

} // namespace tensorbench::embedding
