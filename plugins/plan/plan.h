// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "plugins/plan/cell.h"

namespace tensorbench::plan {

/// A grid of cards and methods for each sequence length and number of GPUs.
struct Plan {
    Cards cards;
    std::vector<std::string> methods{};
    std::vector<std::optional<std::int64_t>> seqs{};
    std::vector<std::int64_t> gpuCounts{};
    memory::StepFacts step{};
    /// By length, number of GPUs, card and method.
    std::vector<Cell> cells{};

    /// What speeds count.
    std::string items() const { return step.samplesAreTokens ? "tokens" : "samples"; }
};

} // namespace tensorbench::plan
