// SPDX-License-Identifier: GPL-3.0-or-later
// A real trial through the command line costs a process, so the whole grid of settings is compared here.

#include "core/memory/trace/breakdown.h"
#include "core/memory/trace/scaling.h"
#include "core/model/native/builtin_steps.h"

#include <ATen/Parallel.h>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>

namespace tensorbench::memory {
namespace {

// With bf16 instructions, oneDNN takes some KB of scratch memory, which shows in models this tiny. It reads
// this setting once. test_processors.py checks a larger model on the processor's own instruction set.
[[maybe_unused]] const int instructionSetIsFixed = setenv("ONEDNN_MAX_CPU_ISA", "AVX2", 1);

Target cpu(std::int64_t limit = 1 << 30)
{
    return {.device = "cpu", .limit = limit};
}

ModelConfig tinyConfig(const std::string& family, std::int64_t vocabulary)
{
    Json document{{"model_type", family},
                  {"hidden_size", 32},
                  {"intermediate_size", 64},
                  {"num_hidden_layers", 2},
                  {"num_attention_heads", 4},
                  {"num_key_value_heads", 2},
                  {"head_dim", 8},
                  {"tie_word_embeddings", family == "llama"}};
    if (family == "gpt2")
        document = {{"model_type", family}, {"n_embd", 32}, {"n_layer", 2}, {"n_head", 4}};
    if (family == "tinyliquid")
        document = {{"d_model", 32}, {"n_blocks", 2}, {"basis_n", 2}, {"basis_b", 8}, {"mlp_ratio", 2}};
    document["vocab_size"] = vocabulary;
    return parseModelConfig(document, family);
}

Trial measured(const ModelConfig& config, const Settings& settings, std::int64_t batch, const Target& target)
{
    Json request = trialRequest(settings, batch, target);
    request.update({{"seed", 0}, {"tokens", Json::array()}});
    return trialOfReply(measureSteps(config, request), batch, target);
}

double peakBytes(const Trace& trace)
{
    return static_cast<double>(peakOf(trace).total());
}

class DryRun : public testing::TestWithParam<const char*> {};

TEST_P(DryRun, IsWithinOnePercentOfTheMeasuredPeak)
{
    at::set_num_threads(1);
    // The peak falls in a layer, in the loss, and in the update.
    const std::array<std::array<std::int64_t, 3>, 3> shapes{{{32, 48, 5}, {512, 24, 4}, {2048, 4, 1}}};
    double worst = 0;
    for (const char* precision : {"fp32", "amp", "bf16"})
        for (const char* optimizer : {"adamw", "adamw-fused", "sgd", "momentum"})
            for (const bool checkpointing : {true, false})
                for (const auto& [vocabulary, seq, batch] : shapes) {
                    const ModelConfig config = tinyConfig(GetParam(), vocabulary);
                    const Settings settings{seq, precision, optimizer, checkpointing};
                    const double real = peakBytes(measured(config, settings, batch, cpu()).trace.value());
                    const double predicted = peakBytes(traceSteps(config, settings, batch, cpu()));
                    worst = std::max(worst, std::abs(predicted / real - 1));
                    EXPECT_NEAR(predicted / real, 1, 0.01)
                        << fmt::format("{} {} checkpointing={} vocabulary={}: {} against {}", precision,
                                       optimizer, checkpointing, vocabulary, predicted, real);
                }
    fmt::print("{}: the largest error is {:.2f}%\n", GetParam(), 100 * worst);
}

TEST_P(DryRun, ScalesFromTwoBatchesToAnyOther)
{
    const ModelConfig config = tinyConfig(GetParam(), 512);
    for (const Target& target : {cpu(), Target{.capability = 8}, Target{.capability = 7}}) {
        for (const char* precision : {"fp32", "amp", "bf16"}) {
            const auto trace = [&](std::int64_t batch) {
                return traceSteps(config, {32, precision}, batch, target);
            };
            EXPECT_EQ(scaleTrace({{2, trace(2)}, {3, trace(3)}}, 1000).events, trace(1000).events)
                << precision;
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Families, DryRun, testing::Values("llama", "qwen2", "qwen3", "gpt2", "tinyliquid"));

TEST(RealSteps, FitToTheByte)
{
    const ModelConfig config = tinyConfig("llama", 512);
    const std::int64_t peak = measured(config, {32}, 4, cpu()).usage->allocated;
    EXPECT_TRUE(measured(config, {32}, 4, cpu(peak)).fits);
    const Trial refused = measured(config, {32}, 4, cpu(peak - 1));
    EXPECT_FALSE(refused.fits);
    EXPECT_EQ(refused.usage->allocated, peak);
}

} // namespace
} // namespace tensorbench::memory
