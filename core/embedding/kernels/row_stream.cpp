// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/kernels/row_stream.h"

namespace tensorbench::embedding {

TENSORBENCH_ALWAYS_INLINE void RowStream::askFor(const std::uint8_t* address) const
{
    // GCC deletes loops and functions that do nothing but prefetch.
    asm volatile("");
    if (prefetch == Prefetch::Transient)
        prefetchLine<Prefetch::Transient>(address);
    else if (prefetch == Prefetch::SecondLevel)
        prefetchLine<Prefetch::SecondLevel>(address);
    else
        prefetchLine<Prefetch::Keep>(address);
}

TENSORBENCH_ALWAYS_INLINE void RowStream::askForOtherLines(std::ptrdiff_t begin, std::ptrdiff_t end) const
{
    if (stride <= cacheLineBytes && !straddles)
        return;
    for (std::ptrdiff_t position = begin; position < end; ++position) {
        for (std::size_t line = cacheLineBytes; line < stride; line += cacheLineBytes)
            askFor(row(position) + line);
        if (straddles)
            askFor(row(position) + stride - 1);
    }
}

std::ptrdiff_t RowStream::start(std::ptrdiff_t begin, std::ptrdiff_t end) const
{
    if (prefetch == Prefetch::None)
        return begin;
    for (std::ptrdiff_t position = begin; position < std::min(begin + farDistance, end); ++position)
        askFor(row(position));
    askForOtherLines(begin, std::min(begin + nearDistance, end));
    return std::max(begin, end - farDistance);
}

void RowStream::finish(std::ptrdiff_t stop, std::ptrdiff_t end) const
{
    if (prefetch != Prefetch::None)
        askForOtherLines(stop + nearDistance, end);
}

} // namespace tensorbench::embedding
