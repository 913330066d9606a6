// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/search/longest_sequence.h"

#include <gtest/gtest.h>

#include <set>

namespace tensorbench::memory {
namespace {

using SizesAtLength = std::function<std::vector<std::int64_t>(std::int64_t seq)>;

struct LengthSearch {
    std::optional<std::int64_t> longest;
    std::set<std::int64_t> tracedLengths;
};

/// For a step of 2048 tokens that holds these blocks for each sample, in a limit of `bytes`.
LengthSearch searchLengths(const SizesAtLength& sizes, std::int64_t bytes, std::int64_t positions = 131072)
{
    LengthSearch search;
    const DryRun dryRun = [&](const Settings& settings, std::int64_t batch, const Target&) {
        search.tracedLengths.insert(settings.seq);
        Trace trace;
        trace.enter(Phase::Forward);
        for (const std::int64_t size : sizes(settings.seq))
            trace.events.push_back(batch * size);
        return trace;
    };
    const Settings settings{.seq = 2048};
    const Target target{.device = "cpu", .limit = bytes};
    const bool fits = usageOn(target, dryRun(settings, 1, target)).fits(target);
    search.longest = longestSequence(dryRun, {settings, target, fits, positions});
    return search;
}

std::vector<std::int64_t> linearSizes(std::int64_t seq)
{
    return {1000, 10 * seq};
}

TEST(LongestSequence, IsJustBelowTheLimit)
{
    for (const std::int64_t exact : {256, 300, 1500, 2048, 2100, 9000, 100'000}) {
        const LengthSearch search = searchLengths(linearSizes, 1000 + 10 * exact);
        EXPECT_LE(search.longest, exact);
        EXPECT_GT(search.longest, exact - std::max<std::int64_t>(exact / 16, 128));
        EXPECT_LE(search.tracedLengths.size(), 3U);
    }
}

TEST(LongestSequence, EndsAtZeroAndAtThePositions)
{
    EXPECT_EQ(searchLengths(linearSizes, 1500).longest, 0);
    EXPECT_EQ(searchLengths(linearSizes, 1 << 30, 40960).longest, 40960);
    EXPECT_EQ(searchLengths(linearSizes, 1 << 30, 512).longest, 512);
}

TEST(LongestSequence, IsTracedWhereGrowthIsNotLinear)
{
    const SizesAtLength scores = [](std::int64_t seq) { return std::vector{10 * seq, seq * seq}; };
    const SizesAtLength maskPastAWindow = [](std::int64_t seq) {
        std::vector<std::int64_t> sizes(8, seq);
        if (seq >= 4096)
            sizes.push_back(seq * seq);
        return sizes;
    };
    for (const SizesAtLength& sizes : {scores, maskPastAWindow}) {
        const LengthSearch search = searchLengths(sizes, std::int64_t{9000} * 9000);
        EXPECT_EQ(search.longest, 8704);
        EXPECT_TRUE(search.tracedLengths.contains(8704));
    }
}

TEST(LongestSequence, IsUnknownForALoopOverTokens)
{
    const LengthSearch search =
        searchLengths([](std::int64_t seq) { return std::vector<std::int64_t>(seq, 1); }, 1 << 30);
    EXPECT_FALSE(search.longest);
    EXPECT_EQ(*search.tracedLengths.rbegin(), 2048);
}

} // namespace
} // namespace tensorbench::memory
