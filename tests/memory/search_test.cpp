// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/search/search.h"

#include <gtest/gtest.h>

#include <set>

namespace tensorbench::memory {
namespace {

constexpr std::int64_t ceiling = 1000;

/// A device on which the sizes up to a limit fit, but for one.
struct Device {
    std::int64_t limit = 0;
    std::int64_t exception = 0;
    std::vector<std::int64_t> tried{};

    Fits fits()
    {
        return [this](std::int64_t batch) {
            tried.push_back(batch);
            return batch <= limit && batch != exception;
        };
    }
};

TEST(Search, DoublesThenBisectsThenTriesTheRecommendation)
{
    Device device{23};
    const SearchResult result = searchBatch(device.fits(), ceiling);
    EXPECT_EQ(device.tried, (std::vector<std::int64_t>{1, 2, 4, 8, 16, 32, 24, 20, 22, 23, 19}));
    EXPECT_EQ(result.maxBatch, 23);
    EXPECT_EQ(result.recommended(), 19);
}

TEST(Search, ProvesItsAnswerWhateverTheGuess)
{
    for (std::int64_t limit = 0; limit <= 70; ++limit) {
        for (const std::int64_t guess : {0L, 1L, limit / 2, limit - 1, limit, limit + 1, 3 * limit, 5000L}) {
            SCOPED_TRACE(testing::Message() << "limit " << limit << ", guess " << guess);
            Device device{limit};
            const SearchResult result = searchBatch(device.fits(), ceiling, [&] { return guess; });
            const std::set tried(device.tried.begin(), device.tried.end());
            EXPECT_EQ(result.maxBatch, limit);
            EXPECT_EQ(result.outcome, limit > 0 ? Outcome::Found : Outcome::NothingFits);
            EXPECT_TRUE(tried.contains(limit + 1));
            EXPECT_TRUE(limit == 0 || (tried.contains(limit) && tried.contains(result.recommended())));
            EXPECT_EQ(tried.size(), device.tried.size());
            EXPECT_LE(tried.size(), std::abs(guess - limit) <= 1 ? 4U : 16U);
        }
    }
}

TEST(Search, FollowsAGuessThatLearns)
{
    Device device{300};
    searchBatch(device.fits(), ceiling, [&] { return device.tried.empty() ? 200 : 300; });
    EXPECT_EQ(device.tried, (std::vector<std::int64_t>{200, 300, 301, 255}));
}

TEST(Search, TellsTheCeilingFromALimit)
{
    Device roomy{5000}, exact{ceiling - 1};
    const SearchResult result = searchBatch(roomy.fits(), ceiling);
    EXPECT_EQ(result.outcome, Outcome::CeilingReached);
    EXPECT_EQ(result.maxBatch, ceiling);
    EXPECT_EQ(searchBatch(exact.fits(), ceiling).outcome, Outcome::Found);
}

TEST(Search, NeverRecommendsASizeThatFailed)
{
    Device device{.limit = 23, .exception = 19};
    const SearchResult result = searchBatch(device.fits(), ceiling, [] { return 23; });
    EXPECT_EQ(result.maxBatch, 18);
    EXPECT_EQ(device.tried.back(), result.recommended());
}

TEST(Search, TriesAListInOrderUpToTheFirstFailure)
{
    Device device{7};
    const SearchResult result = tryBatches(device.fits(), {16, 2, 8, 2, 6});
    EXPECT_EQ(device.tried, (std::vector<std::int64_t>{2, 6, 8}));
    EXPECT_EQ(result.maxBatch, 6);
}

} // namespace
} // namespace tensorbench::memory
