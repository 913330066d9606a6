// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "plugins/plan/plan.h"

// What a finished plan comes to, in words.
namespace tensorbench::plan {

/// At the longest length where something fits: the cheapest cell that has a price, or else the one with the
/// least memory, and there the method that trains most. A tight fit is the last resort. Null if nothing fits.
const Cell* recommendedCell(const Plan& plan);

std::string answerFor(const Plan& plan, const Cell* recommended);
/// What could make the figures too hopeful.
std::vector<std::string> cautionsFor(const Plan& plan);

/// "2048 tokens a sample"
std::string sampleText(const memory::StepFacts& step, std::optional<std::int64_t> seq);

} // namespace tensorbench::plan
