// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/kernels/native_lookup.h"
#include "tests/embedding/random_problem.h"
#include "tests/embedding/width_sweep.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

namespace tensorbench::embedding {
namespace {

TEST(Kernels, EqualTheReferenceOnRandomProblems)
{
    for (std::uint64_t seed = 0; seed < 600; ++seed) {
        const RandomProblem random(seed, cpuRowAlignment);
        ThreadTeam team(seed % 10 == 0 ? 3 : 1);
        for (const InstructionSet set : usableInstructionSets()) {
            // With nothing left to the caches, every table is prefetched.
            for (const KernelTuning tuning :
                 {KernelTuning{.cachedBytes = 0, .split = WorkSplit::ByBags},
                  KernelTuning{.decoding = CodeDecoding::Subnormal}, KernelTuning{.usesSecondLevel = true}})
                ASSERT_TRUE(random.check(*nativeLookup(random.problem, team, set, tuning)).withinRounding)
                    << random.description << ", " << nameOf(set);
        }
    }
}

TEST(Kernels, GiveTheSameBitsWhereverPrefetchingStops)
{
    ThreadTeam team(1);
    for (std::uint64_t seed = 0; seed < 600; ++seed) {
        const RandomProblem random(seed, cpuRowAlignment);
        for (const InstructionSet set : usableInstructionSets()) {
            const auto bits = [&](KernelTuning tuning) {
                const auto lookup = nativeLookup(random.problem, team, set, tuning);
                lookup->load({&random.batch, 1});
                lookup->run(0);
                std::vector<std::uint32_t> result;
                for (const float value : lookup->output())
                    result.push_back(std::bit_cast<std::uint32_t>(value));
                return result;
            };
            for (const bool usesSecondLevel : {false, true})
                ASSERT_EQ(bits({.unprefetchedBytes = 0, .usesSecondLevel = usesSecondLevel}),
                          bits({.unprefetchedBytes = 1 << 30}))
                    << random.description << ", " << nameOf(set);
        }
    }
}

TEST(Kernels, AreRightAndStayInBoundsAtEveryWidth)
{
    const std::size_t guardBytes = 1 << 16;
    const Pages pages(sweepArenaBytes + guardBytes, PageSize::Small);
    ASSERT_EQ(mprotect(pages.data() + sweepArenaBytes, guardBytes, PROT_NONE), 0);
    for (const InstructionSet set : usableInstructionSets()) {
        const std::optional<KernelChoice> wrong = firstWrongKernel(set, pages.data() + sweepArenaBytes);
        EXPECT_FALSE(wrong) << nameOf(set) << ", " << nameOf(wrong->format.type) << ", width " << wrong->dim;
    }
    const SweepCase halves({{WeightType::Fp16}, 20}, pages.data() + sweepArenaBytes, 1, false);
    EXPECT_FALSE(halves.passes(portableKernel(WeightType::Bf16)));
}

TEST(Kernels, DecodeSubnormalCodesExactlyAtTheSmallestAndLargestScales)
{
    for (const std::uint32_t scale : {0x0001, 0x7BFF}) {
        for (const WeightType type : {WeightType::Int8, WeightType::Int4}) {
            Tables tables(Layout({{1, 64}}, {type}, cpuRowAlignment), PageSize::Small, 1, [] {});
            memcpy(tables.memory().data(), &scale, sizeof scale);
            std::vector<float> expected(64);
            decodeRow(tables.memory().data(), {type}, expected);
            const Batch batch{.size = 1, .indices = {0}, .offsets = {0, 1}};
            ThreadTeam team(1);
            for (const InstructionSet set : usableInstructionSets()) {
                const auto lookup = nativeLookup({tables, Pooling::Sum, OutputType::Fp32}, team, set,
                                                 {.decoding = CodeDecoding::Subnormal});
                lookup->load({&batch, 1});
                lookup->run(0);
                EXPECT_EQ(lookup->output(), expected) << nameOf(set);
            }
        }
    }
}

struct OneBag : testing::Test {
    Tables tables{Layout({{100, 24}}, {WeightType::Int4}, cpuRowAlignment), PageSize::Small, 1, [] {}};
    Problem problem{tables, Pooling::Sum, OutputType::Fp16};
    Batch batch{.size = 1, .indices = {3, 99, 0}, .offsets = {0, 3}};
    ThreadTeam team{1};

    std::vector<float> lookUp(InstructionSet set = usableInstructionSets().back())
    {
        const auto lookup = nativeLookup(problem, team, set, {.cachedBytes = 0});
        lookup->load(std::span(&batch, 1));
        lookup->run(0);
        return lookup->output();
    }
    bool passes(const std::vector<float>& output) const
    {
        return checkOutput(problem, batch, output, Arithmetic::Float, [] {}).withinRounding;
    }
};

TEST_F(OneBag, AnIndexOutsideTheTableIsRefused)
{
    for (const std::int32_t index : {100, -1}) {
        batch.indices[1] = index;
        for (const InstructionSet set : usableInstructionSets())
            EXPECT_THROW(lookUp(set), std::runtime_error);
    }
}

TEST_F(OneBag, TheCheckCatchesASmallErrorAWrongRowAndNaN)
{
    for (const auto& [type, smallError] : {std::pair{OutputType::Fp16, 0.01F}, {OutputType::Int8, 0.05F}}) {
        problem.outputType = type;
        batch.indices[0] = 3;
        const std::vector<float> right = lookUp();
        ASSERT_TRUE(passes(right));
        for (const float value : {right[23] + smallError, NAN}) {
            std::vector<float> wrong = right;
            wrong[23] = value;
            EXPECT_FALSE(passes(wrong));
        }
        batch.indices[0] = 4;
        EXPECT_FALSE(passes(right));
    }
}

} // namespace
} // namespace tensorbench::embedding
