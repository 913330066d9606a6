// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/machine.h"
#include "core/embedding/kernels/thread_team.h"
#include "core/embedding/kernels/work_queues.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace tensorbench::embedding {
namespace {

TEST(Pinning, TakesEveryCoreBeforeASiblingAndTheNearestCoresFirst)
{
    // The number, the core, the cache and the socket.
    const std::vector<Processor> processors{{2, 2, 0, 0}, {3, 2, 0, 0}, {4, 4, 4, 1}, {5, 4, 4, 1},
                                            {6, 6, 6, 0}, {0, 0, 0, 0}, {1, 0, 0, 0}};
    EXPECT_EQ(pinningOrder(processors), (std::vector{2, 0, 6, 4, 3, 1, 5}));
}

std::vector<std::vector<Processor>> processorsOfMembers(ThreadTeam& team)
{
    std::vector<std::vector<Processor>> allowed(team.size());
    const auto pin = team.pinAs(0);
    team.run([&](int member) { allowed[member] = allowedProcessors(); });
    return allowed;
}

TEST(Pinning, GivesEachMemberAProcessorAndReleasesTheCaller)
{
    const int usable = usableProcessorCount();
    if (usable < 2)
        GTEST_SKIP() << "There is one processor.";
    ThreadTeam team(2);
    const auto allowed = processorsOfMembers(team);
    ASSERT_EQ(allowed[0].size(), 1U);
    ASSERT_EQ(allowed[1].size(), 1U);
    EXPECT_NE(allowed[0][0].id, allowed[1][0].id);
    EXPECT_EQ(usableProcessorCount(), usable);
}

TEST(Pinning, StaysWithinTheProcessorsThatAreAllowed)
{
    const int only = allowedProcessors().back().id;
    const ThreadPin confined(only);
    ThreadTeam team(2);
    for (const std::vector<Processor>& allowed : processorsOfMembers(team)) {
        ASSERT_EQ(allowed.size(), 1U);
        EXPECT_EQ(allowed[0].id, only);
    }
}

TEST(WorkQueues, HandOutEveryBagOnce)
{
    constexpr int bagCount = 37;
    for (const int threads : {1, 2, 5}) {
        ThreadTeam team(threads);
        for (const WorkSplit split : {WorkSplit::ByTables, WorkSplit::ByBags, WorkSplit::NextTable}) {
            for (const std::size_t tables : {1, 3, 26}) {
                WorkQueues queues(split, tables, threads);
                for (const std::size_t lookups : {0, 10'000, 100'000'000}) {
                    std::vector<std::atomic<int>> visits(tables * bagCount);
                    const auto visit = [&](const WorkPiece& piece) {
                        for (int bag = piece.bags(bagCount).begin; bag < piece.bags(bagCount).end; ++bag)
                            ++visits.at(piece.table * bagCount + bag);
                    };
                    queues.refill(lookups);
                    team.run([&](int member) { queues.drain(member, visit); });
                    ASSERT_TRUE(std::ranges::all_of(visits, [](const auto& count) { return count == 1; }));
                }
            }
        }
    }
}

} // namespace
} // namespace tensorbench::embedding
