// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/atomic_output.h"
#include "core/base/file_kind.h"
#include "core/base/temporary_folder.h"
#include "core/embedding/race.h"
#include "core/embedding/requests/requests.h"

#include <gtest/gtest.h>

namespace tensorbench::embedding {
namespace {

TEST(RandomRequests, AFractionOfALookupPassesToTheNextBatch)
{
    const RequestSource next = randomRequests({{9, 4, 0.13}}, 2, {.reuse = 0.9}, 1);
    std::size_t lookups = 0;
    for (int batch = 0; batch < 100; ++batch)
        lookups += next().indices.size();
    EXPECT_EQ(lookups, 26U);
}

TEST(Race, OneLargeBatchAmongSmallOnesMakesTheMedianUnfit)
{
    std::vector<double> lookups(20, 64);
    lookups[0] = 70;
    EXPECT_TRUE(haveEvenSizes(lookups));
    lookups[0] = 1024;
    EXPECT_FALSE(haveEvenSizes(lookups));
}

TEST(DroppedTrace, IsOfTheKindThatItsFieldOpensAlsoWhenPacked)
{
    const TemporaryFolder folder;
    for (const char* name : {"requests.PT.gz", "notes.txt.gz"})
        writeFileAtomically(folder.path() / name, "\x1f\x8b\x08\x01");
    EXPECT_EQ(identifyFile(folder.path() / "requests.PT.gz"), FileKind::Checkpoint);
    EXPECT_EQ(identifyFile(folder.path() / "notes.txt.gz"), FileKind::Unknown);
}

} // namespace
} // namespace tensorbench::embedding
