// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/windows.h"

#include <algorithm>
#include <array>
#include <bit>
#include <random>

namespace tensorbench {
namespace {

/// Gives std::mt19937 the state that Python's `Random(seed)` has: MT19937's array seeding, with one word.
struct PythonSeeding {
    using result_type = std::uint32_t;
    std::uint32_t seed;

    template <typename Iterator>
    void generate(Iterator first, Iterator /*last*/) const
    {
        constexpr std::uint32_t size = std::mt19937::state_size;
        std::array<std::uint32_t, size> state{19'650'218};
        const auto mixed = [&](std::uint32_t index) { return state[index - 1] ^ (state[index - 1] >> 30); };
        for (std::uint32_t index = 1; index < size; ++index)
            state[index] = (1'812'433'253U * mixed(index)) + index;

        std::uint32_t index = 1;
        for (std::uint32_t round = 0; round < (2 * size) - 1; ++round) {
            state[index] = round < size ? (state[index] ^ (mixed(index) * 1'664'525U)) + seed
                                        : (state[index] ^ (mixed(index) * 1'566'083'941U)) - index;
            if (++index == size) {
                state[0] = state[size - 1];
                index = 1;
            }
        }
        state[0] = 1U << 31;
        std::ranges::copy(state, first);
    }
};

std::uint64_t pythonRandomBelow(std::mt19937& generator, std::uint64_t limit)
{
    const auto bits = static_cast<int>(std::bit_width(limit));
    while (true) {
        std::uint64_t value = generator() >> std::max(0, 32 - bits);
        if (bits > 32)
            value |= static_cast<std::uint64_t>(generator() >> (64 - bits)) << 32;
        if (value < limit)
            return value;
    }
}

} // namespace

std::int64_t Windows::distinctTokens() const
{
    std::vector<std::int64_t> sorted = starts;
    std::ranges::sort(sorted);
    std::int64_t count = 0;
    for (std::size_t index = 0; index < sorted.size(); ++index)
        count += index == 0 ? rows * length : std::min(rows * length, sorted[index] - sorted[index - 1]);
    return count;
}

Windows chooseWindows(std::int64_t tokens, std::int64_t rows, std::int64_t length, std::int64_t count)
{
    PythonSeeding seeding{42};
    std::mt19937 generator(seeding);
    Windows windows{.rows = rows, .length = length};
    const auto limit = static_cast<std::uint64_t>(std::max<std::int64_t>(1, tokens - length - 1));
    const std::int64_t lastStart = tokens - windows.tokensNeeded();
    for (std::int64_t window = 0; window < count; ++window) {
        const auto start = static_cast<std::int64_t>(pythonRandomBelow(generator, limit));
        windows.movedBack += start > lastStart ? 1 : 0;
        windows.starts.push_back(std::min(start, lastStart));
    }
    return windows;
}

Windows tileWindows(std::int64_t tokens, std::int64_t rows, std::int64_t length, std::int64_t count)
{
    Windows windows{.length = std::min(length, tokens - 1)};
    const std::int64_t allRows = (tokens - 1) / windows.length;
    windows.rows = std::clamp<std::int64_t>(allRows / count, 1, rows);
    for (std::int64_t window = 0; window < std::min(count, allRows / windows.rows); ++window)
        windows.starts.push_back(window * windows.rows * windows.length);
    return windows;
}

} // namespace tensorbench
