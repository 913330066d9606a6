// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "plugins/batch/conclusion.h"

// Turns remedies and advice into changes of the user's parameters: as flags, as a sentence and as offers.
namespace tensorbench::memory {

/// For RemedyQuestion.
std::optional<std::int64_t> ownLimitOf(const Question& question);
/// False for settings that the user's other parameters would refuse or undo.
bool canBeAskedFor(const Question& question, const Settings& settings, const Target& target);

/// The flags to add to the user's: "--precision bf16 --optimizer sgd".
std::string flagsFor(const Question& question, const Remedy& remedy);
/// The sentence that follows "Nothing fits".
std::string whatWouldFit(const Question& question, const Conclusion& conclusion);
/// Call it for the final conclusion only, since an offer cannot be taken back.
void offerNextSteps(const Job& job, const Question& question, const Conclusion& conclusion);

} // namespace tensorbench::memory
