// SPDX-License-Identifier: GPL-3.0-or-later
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

} // namespace
} // namespace tensorbench::embedding
