// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/tables/quantisation.h"
#include "core/embedding/training/native_trainer.h"
#include "core/embedding/training/step_check.h"

#include <gtest/gtest.h>

namespace tensorbench::embedding {
namespace {

/// A training problem drawn from one seed, with uneven and empty bags and many repeated rows.
struct RandomTraining {
    explicit RandomTraining(std::uint64_t seed)
        : random(seed),
          tables(drawLayout(), PageSize::Small, seed, [] {}),
          problem{{tables, static_cast<Pooling>(random.below(2)), OutputType::Fp32, random.below(2) == 0},
                  static_cast<Optimizer>(random.below(2))},
          batch{.size = static_cast<int>(8 + random.below(40))}
    {
        for (const Table& table : tables.layout().tables) {
            for (int bag = 0; bag < batch.size; ++bag) {
                for (std::int64_t left = random.below(12); left > 0; --left)
                    batch.indices.push_back(
                        static_cast<std::int32_t>(random.below(1 + random.below(table.rows))));
                batch.offsets.push_back(static_cast<std::int32_t>(batch.indices.size()));
            }
        }
        batch.weights.resize(problem.lookup.weighted ? batch.indices.size() : 0);
        drawNormalValues(random, batch.weights);
        gradient.resize(problem.lookup.outputValues(batch));
        drawNormalValues(random, gradient);
    }

    Layout drawLayout()
    {
        Shapes shapes(1 + random.below(4));
        for (Shape& shape : shapes)
            shape = {1 + random.below(random.below(2) == 0 ? 60 : 3000),
                     static_cast<int>(random.below(2) == 0 ? 4 << random.below(7) : 1 + random.below(70))};
        return {shapes, {random.below(2) == 0 ? WeightType::Fp32 : WeightType::Fp16}, cpuRowAlignment};
    }

    bool passesCheck(Trainer& trainer) const
    {
        return checkStep(trainer, problem, batch, gradient, Arithmetic::Float, [] {}).withinRounding;
    }

    Random random;
    Tables tables;
    TrainingProblem problem;
    Batch batch;
    std::vector<float> gradient;
};

/// The bytes of the tables after two checked steps.
std::vector<std::uint8_t> trainedTables(std::uint64_t seed, int threads, InstructionSet set)
{
    const RandomTraining training(seed);
    ThreadTeam team(threads);
    NativeTrainer trainer(training.problem, team, set, [] {});
    for (int step = 0; step < 2; ++step)
        EXPECT_TRUE(training.passesCheck(trainer)) << "seed " << seed << ", " << threads << " threads";
    const Pages& memory = training.tables.memory();
    return {memory.data(), memory.data() + memory.size()};
}

TEST(Training, EveryInstructionSetGivesOneCorrectResultOnAnyNumberOfThreads)
{
    for (const InstructionSet set : usableInstructionSets()) {
        SCOPED_TRACE(nameOf(set));
        for (std::uint64_t seed = 0; seed < 40; ++seed)
            EXPECT_TRUE(trainedTables(seed, 1, set) == trainedTables(seed, 2 + seed % 4, set))
                << "seed " << seed;
    }
}

/// Loses the gradients of four samples, as a race between threads would.
class ForgetfulTrainer : public NativeTrainer {
public:
    using NativeTrainer::NativeTrainer;

    std::vector<StepSeconds> train(std::span<const Batch> batches, std::vector<float> gradient) override
    {
        std::fill_n(gradient.begin(), 4 * gradient.size() / batches[0].size, 0.0F);
        return NativeTrainer::train(batches, std::move(gradient));
    }
};

TEST(Training, TheCheckFindsLostGradients)
{
    ThreadTeam team(1);
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
        const RandomTraining training(seed);
        ForgetfulTrainer trainer(training.problem, team, usableInstructionSets().back(), [] {});
        EXPECT_FALSE(training.passesCheck(trainer)) << "seed " << seed;
    }
}

} // namespace
} // namespace tensorbench::embedding
