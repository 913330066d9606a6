// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/search/advice.h"
#include "core/memory/search/remedies.h"
#include "plugins/batch/study.h"

namespace tensorbench::memory {

enum class Source : std::uint8_t { Predicted, Measured };

struct Conclusion {
    SearchResult result{};
    Source source = Source::Predicted;
    std::int64_t recommended = 0;
    /// At the maximum. Where nothing fits, what the smallest size needs, which may only be predicted.
    std::optional<Usage> usage{};
    Source usageSource = Source::Predicted;
    std::optional<double> secondsPerStep{};
    std::optional<double> estimatedSamplesPerSecond{}; ///< At the maximum, on one GPU.
    std::vector<Remedy> remedies{};
    std::optional<Accumulation> accumulation{};
    ConfigVerdict verdict{}; ///< For a training config.

    StepFacts step{};
    bool checkpointing = false;  ///< Whether the step was seen to recompute.
    bool isExtrapolated = false; ///< A prediction from real runs of small batches.
    /// Set for a prediction that no dry run at its own size confirms: the error, or empty if none was run.
    std::optional<std::string> unchecked{};
    bool isLargestBatch = false; ///< The maximum is all that the script's make_batch gives.
};

struct Rate {
    std::string items; ///< "tokens" or "samples".
    double perSecond = 0;
};

/// A speed in the unit that suits the step.
std::optional<Rate> rateOf(const Settings& settings, const StepFacts& step,
                           std::optional<double> samplesPerSecond);
/// The conclusion in words.
std::string answerFor(const Question& question, const Conclusion& conclusion);

} // namespace tensorbench::memory
