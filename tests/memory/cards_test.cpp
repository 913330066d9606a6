// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/allocator/cards.h"

#include <gtest/gtest.h>

namespace tensorbench::memory {
namespace {

std::string refusalOfCard(const std::string& name)
{
    try {
        return "accepted as " + cardTarget(name, std::nullopt).name;
    } catch (const BadInput& error) {
        return error.what();
    }
}

TEST(Cards, AnswerToTheirUsualNames)
{
    const auto cards = knownCards();
    for (const auto& [name, key] :
         std::map<std::string, std::string>{{"h100", "h100-80gb"},
                                            {"NVIDIA H100 80GB HBM3", "h100-80gb"},
                                            {"NVIDIA H100 PCIe", "h100-pcie"},
                                            {"h100 96 GB", "h100-96gb"},
                                            {"4090", "rtx-4090"},
                                            {"RTX 4090 24GB", "rtx-4090"},
                                            {"NVIDIA GeForce RTX 4070 Ti SUPER", "rtx-4070-ti-super"},
                                            {"A100 80GB", "a100-80gb"},
                                            {"NVIDIA A100-SXM4-40GB", "a100-40gb"},
                                            {"NVIDIA A100 80GB PCIe", "a100-80gb-pcie"},
                                            {"Tesla V100-SXM2-32GB", "v100-32gb"},
                                            {"Tesla T4", "t4"},
                                            {"a6000", "rtx-a6000"},
                                            {"NVIDIA RTX 6000 Ada Generation", "rtx-6000-ada"}})
        EXPECT_EQ(cardTarget(name, std::nullopt).name, cards.at(key).name) << name;
}

TEST(Cards, ThatANameLeavesOpenAreListed)
{
    EXPECT_TRUE(refusalOfCard("a100").ends_with("a100-40gb, a100-40gb-pcie, a100-80gb, a100-80gb-pcie."));
    EXPECT_TRUE(refusalOfCard("RTX 4060 Ti").ends_with("of rtx-4060-ti-16gb, rtx-4060-ti-8gb."));
    for (const char* other : {"a100 24gb", "rtx 3060 8gb", "NVIDIA GeForce RTX 4090 Laptop GPU", "rtx"})
        EXPECT_TRUE(refusalOfCard(other).starts_with("--target: there is no card")) << other;
}

// Anassbzdd/fitcheck, data/measurements/t4-sweep-2026-09-15.json.
TEST(Cards, TheT4HasItsPublishedMemory)
{
    const Target card = cardTarget("t4", std::nullopt);
    EXPECT_EQ(card.limit, 15'636'365'312);
    EXPECT_NEAR(static_cast<double>(card.contextBytes), 147'718'144, 1 << 20);
}

TEST(Cards, HavePeaksInOrderUnlessTheyAreUnknown)
{
    for (const auto& [key, card] : knownCards()) {
        ASSERT_EQ(card.peaks.has_value(), key != "gpu") << key;
        const Peaks peaks = card.peaks.value_or(Peaks());
        EXPECT_LE(peaks.fp32Flops, peaks.tf32Flops) << key;
        EXPECT_LE(peaks.tf32Flops, peaks.halfFlops) << key;
        EXPECT_LE(peaks.linkBytesPerSecond, peaks.memoryBytesPerSecond) << key;
    }
}

} // namespace
} // namespace tensorbench::memory
