// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/kernels/native_lookup.h"
#include "tests/embedding/random_problem.h"

#include <gtest/gtest.h>

namespace tensorbench::embedding {
namespace {

TEST(Kernels, EqualTheReferenceOnRandomProblems)
{
    for (std::uint64_t seed = 0; seed < 600; ++seed) {
        const RandomProblem random(seed, cpuRowAlignment);
        ThreadTeam team(seed % 10 == 0 ? 3 : 1);
        for (const KernelKind kind : {KernelKind::Fastest, KernelKind::Portable}) {
            // With nothing left to the caches, every table is prefetched.
            for (const std::int64_t cachedBytes : {0, 1 << 30})
                ASSERT_TRUE(
                    random.check(*nativeLookup(random.problem, team, kind, cachedBytes)).withinRounding)
                    << random.description;
        }
    }
}

struct OneBag : testing::Test {
    Tables tables{Layout({{100, 24}}, {WeightType::Int4}, cpuRowAlignment), PageSize::Small, 1, [] {}};
    Problem problem{tables, Pooling::Sum, OutputType::Fp16};
    Batch batch{.size = 1, .indices = {3, 99, 0}, .offsets = {0, 3}};
    ThreadTeam team{1};

    std::vector<float> lookUp(KernelKind kind)
    {
        const auto lookup = nativeLookup(problem, team, kind, 0);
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
        EXPECT_THROW(lookUp(KernelKind::Fastest), std::runtime_error);
        EXPECT_THROW(lookUp(KernelKind::Portable), std::runtime_error);
    }
}

TEST_F(OneBag, TheCheckCatchesASmallErrorAWrongRowAndNaN)
{
    const std::vector<float> right = lookUp(KernelKind::Fastest);
    ASSERT_TRUE(passes(right));
    for (const float value : {right[23] + 0.01F, NAN}) {
        std::vector<float> wrong = right;
        wrong[23] = value;
        EXPECT_FALSE(passes(wrong));
    }
    batch.indices[0] = 4;
    EXPECT_FALSE(passes(right));
}

} // namespace
} // namespace tensorbench::embedding
