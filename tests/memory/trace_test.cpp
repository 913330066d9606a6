// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/allocator/caching_allocator.h"
#include "core/memory/allocator/expandable_allocator.h"
#include "core/memory/search/forecast.h"
#include "core/memory/trace/breakdown.h"
#include "core/memory/trace/scaling.h"

#include <gtest/gtest.h>

namespace tensorbench::memory {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;
constexpr std::int64_t plenty = std::int64_t{1} << 40;

/// Two steps of a model with 100 bytes of weights, whose loss compares every pair of samples.
Trace contrastiveSteps(std::int64_t batch)
{
    Trace trace;
    std::int64_t blocks = 0;
    const auto allocate = [&](std::int64_t bytes) {
        trace.events.push_back(bytes);
        return blocks++;
    };
    const auto free = [&](std::int64_t block) { trace.events.push_back(~block); };
    allocate(100);
    trace.parameterBytes = {{"encoder.linear.weight", 100}};
    for (int step = 0; step < 2; ++step) {
        trace.enter(Phase::Input);
        trace.enter(Phase::Forward, "encoder");
        const std::int64_t activation = allocate(10 * batch);
        trace.enter(Phase::Forward, "loss");
        free(allocate(batch * batch));
        trace.enter(Phase::Backward);
        const std::int64_t gradient = allocate(100);
        free(activation);
        trace.enter(Phase::Optimizer);
        if (step == 0)
            allocate(200);
        free(gradient);
    }
    return trace;
}

TEST(Forecast, TwoSizesDoNotHideABlockThatGrowsQuadratically)
{
    const DryRun dryRun = [](const Settings&, std::int64_t batch, const Target&) {
        return contrastiveSteps(batch);
    };
    const Forecast forecast(dryRun, {}, {.device = "cpu", .limit = plenty}, true);
    EXPECT_FALSE(forecast.isUniform());
    EXPECT_EQ(forecast.trace(1000).events, contrastiveSteps(1000).events);
}

TEST(ExpandableAllocator, GrowsAFreedRangeWhereSegmentsCannotJoin)
{
    const auto reservedBy = [](auto allocator) {
        for (const std::int64_t size : {100, 200, 300})
            allocator.free(allocator.allocate(size * mebibyte));
        return allocator.peakReserved() / mebibyte;
    };
    EXPECT_EQ(reservedBy(CachingAllocator(plenty)), 600);
    EXPECT_EQ(reservedBy(ExpandableAllocator(plenty)), 300);
}

TEST(ExpandableAllocator, MapsLargeBlocksInPagesOf20MiB)
{
    ExpandableAllocator allocator(plenty);
    allocator.allocate(21 * mebibyte);
    allocator.allocate(512);
    EXPECT_EQ(allocator.peakReserved(), (40 + 2) * mebibyte);
}

TEST(Breakdown, TellsRolesByLifetime)
{
    using Bytes = std::array<std::int64_t, 5>;
    EXPECT_EQ(peakOf(contrastiveSteps(2)).bytes, (Bytes{100, 100, 200, 20, 0}));
    EXPECT_EQ(peakOf(contrastiveSteps(20)).bytes, (Bytes{100, 0, 200, 200, 400}));
    EXPECT_EQ(peakOf(contrastiveSteps(20)).phase, Phase::Forward);
}

TEST(Breakdown, ChargesLayersWithWhatTheyKeep)
{
    const std::vector<LayerUse> layers = layersOf(contrastiveSteps(20));
    ASSERT_EQ(layers.size(), 2U);
    EXPECT_EQ(std::tie(layers[0].name, layers[0].temporaries), std::tuple("loss", 400));
    EXPECT_EQ(std::tie(layers[1].name, layers[1].weights, layers[1].activations),
              std::tuple("encoder", 100, 200));
}

TEST(Breakdown, AccumulationKeepsGradientsThroughTheForwardPass)
{
    EXPECT_EQ(peakOf(withResidentGradients(contrastiveSteps(20))).total(), 900 + 100);
}

TEST(Scaling, IsExactForQuadraticSizes)
{
    const TracesByBatch known{
        {2, contrastiveSteps(2)}, {3, contrastiveSteps(3)}, {700, contrastiveSteps(700)}};
    for (const std::int64_t batch : {1, 17, 699, 50'000})
        EXPECT_EQ(scaleTrace(known, batch).events, contrastiveSteps(batch).events);
    EXPECT_THROW(scaleTrace(known, plenty), BadInput);
}

TEST(Trace, RefusesADoubleRelease)
{
    Json document = toJson(contrastiveSteps(2));
    EXPECT_EQ(traceFromJson(document).events, contrastiveSteps(2).events);
    document["events"].push_back(~1);
    EXPECT_THROW(traceFromJson(document), std::runtime_error);
}

TEST(CachingAllocator, RoundsRequestsAndSegments)
{
    for (const auto& [request, allocated, reserved] :
         std::vector<std::array<std::int64_t, 3>>{{1, 512, 2 * mebibyte},
                                                  {mebibyte, mebibyte, 2 * mebibyte},
                                                  {mebibyte + 1, mebibyte + 512, 20 * mebibyte},
                                                  {10 * mebibyte, 10 * mebibyte, 10 * mebibyte},
                                                  {10 * mebibyte + 1, 10 * mebibyte + 512, 12 * mebibyte},
                                                  {11 * mebibyte, 12 * mebibyte, 12 * mebibyte}}) {
        CachingAllocator allocator(plenty);
        allocator.allocate(request);
        EXPECT_EQ(allocator.peakAllocated(), allocated) << request;
        EXPECT_EQ(allocator.peakReserved(), reserved) << request;
    }
}

TEST(CachingAllocator, MergesNeighboursWithinASegmentOnly)
{
    CachingAllocator allocator(plenty);
    const std::array thirds{allocator.allocate(6 * mebibyte), allocator.allocate(6 * mebibyte),
                            allocator.allocate(6 * mebibyte)};
    const auto other = allocator.allocate(20 * mebibyte);
    for (const auto address : {thirds[0], thirds[2], thirds[1], other})
        allocator.free(address);
    allocator.allocate(30 * mebibyte);
    EXPECT_EQ(allocator.peakReserved(), 70 * mebibyte);
    allocator.allocate(20 * mebibyte);
    allocator.allocate(20 * mebibyte);
    EXPECT_EQ(allocator.peakReserved(), 70 * mebibyte);
}

TEST(CachingAllocator, TakesTheSmallestSufficientBlockOfItsOwnPool)
{
    CachingAllocator allocator(plenty);
    const std::array blocks{allocator.allocate(40 * mebibyte), allocator.allocate(12 * mebibyte)};
    for (const auto address : blocks)
        allocator.free(address);
    allocator.allocate(512);
    EXPECT_EQ(allocator.allocate(12 * mebibyte), blocks[1]);
    EXPECT_EQ(allocator.peakReserved(), 54 * mebibyte);
}

TEST(CachingAllocator, BreaksTiesByAddress)
{
    using enum CachingAllocator::SegmentOrder;
    for (const auto order : {Rising, Falling}) {
        CachingAllocator allocator(plenty, order);
        const std::array blocks{allocator.allocate(12 * mebibyte), allocator.allocate(12 * mebibyte)};
        for (const auto address : blocks)
            allocator.free(address);
        EXPECT_EQ(allocator.allocate(12 * mebibyte), blocks[order == Rising ? 0 : 1]);
    }
}

TEST(CachingAllocator, ReleasesOnlyWhollyFreeSegmentsWhenFull)
{
    CachingAllocator allocator(50 * mebibyte);
    allocator.free(allocator.allocate(40 * mebibyte));
    allocator.free(allocator.allocate(50 * mebibyte));
    EXPECT_EQ(allocator.peakReserved(), 50 * mebibyte);
    allocator.allocate(2 * mebibyte);
    allocator.allocate(49 * mebibyte);
    EXPECT_EQ(allocator.peakReserved(), 100 * mebibyte);
}

} // namespace
} // namespace tensorbench::memory
