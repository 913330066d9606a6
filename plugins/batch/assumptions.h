// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "plugins/batch/conclusion.h"

// What an answer rests on, in words.
namespace tensorbench::memory {

/// "This assumes 256 tokens a sample, ..."
std::string assumptionsOf(const Question& question, const Conclusion& conclusion);
/// All that could make its figures too low.
std::vector<std::string> warningsFor(const Question& question, const Conclusion& conclusion);

/// The precision to use in place of one that the card or the optimizer cannot work with. Empty if it can.
std::string saferPrecision(const Question& question, const StepFacts& step);
/// Whether the user's limit is clearly more than the card has.
bool exceedsCard(const Target& target);

} // namespace tensorbench::memory
