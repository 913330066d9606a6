// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/passages.h"

#include <algorithm>

namespace tensorbench {

Passage Passage::scoredFrom(std::vector<std::int64_t> ids, std::int64_t first)
{
    std::vector<bool> isScored(ids.size(), true);
    std::fill_n(isScored.begin(), first, false);
    return {std::move(ids), std::move(isScored)};
}

Stride::Span Stride::spanAt(std::int64_t firstScored, std::int64_t tokens) const
{
    const std::int64_t end = std::min(tokens, firstScored + (firstScored == 1 ? context : step));
    return {std::max<std::int64_t>(0, end - 1 - context), firstScored, end};
}

std::vector<Passage> Stride::cut(const Passage& whole) const
{
    std::vector<Passage> passages;
    for (std::int64_t next = 1; next < std::ssize(whole.ids);) {
        const Span span = spanAt(next, std::ssize(whole.ids));
        Passage passage{{whole.ids.begin() + span.start, whole.ids.begin() + span.end},
                        {whole.isScored.begin() + span.start, whole.isScored.begin() + span.end}};
        std::fill_n(passage.isScored.begin(), span.firstScored - span.start, false);
        passage.ids.front() = bos.value_or(passage.ids.front());
        if (std::count(passage.isScored.begin(), passage.isScored.end(), true) > 0)
            passages.push_back(std::move(passage));
        next = span.end;
    }
    return passages;
}

} // namespace tensorbench
