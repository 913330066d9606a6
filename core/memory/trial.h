// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/allocator/target.h"
#include "core/memory/recipes/settings.h"

#include <functional>
#include <stdexcept>

namespace tensorbench::memory {

/// Real training steps at one batch size.
struct Trial {
    std::int64_t batch = 0;
    bool fits = false;
    /// Where the steps were cut short, what they had asked for by then, if that is known.
    std::optional<Usage> usage{};
    std::optional<double> secondsPerStep{}; ///< Set when both steps ran to their end.
    std::optional<Trace> trace{};
    std::string failure{}; ///< Why the steps were cut short.
};

/// A step that cannot run without real tensors. The message says why.
class Untraceable : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// The model cannot be trained with these settings. The message says why, and what does work.
class UnfitRecipe : public BadInput {
public:
    using BadInput::BadInput;
};

/// A script's make_batch gives the same batch for every size from `size` up.
struct BatchStopsGrowing : std::exception {
    explicit BatchStopsGrowing(std::int64_t largest) : size(largest) {}
    std::int64_t size;
};

/// What a step turns out to do. The defaults are those of a causal language model without a script.
struct StepFacts {
    struct VariedBatches {
        std::int64_t draws = 0;
        std::vector<std::vector<std::int64_t>> largestShapes{};
    };

    std::string task = "causal-lm"; ///< As --task names it. Empty for a script.
    /// The sizes of a sample, where it has such a part. Its text is cut to `mostTokens`.
    std::int64_t imageSize = 0, audioFrames = 0, mostTokens = 0;
    bool hasFusedExperts = false; ///< One tensor holds a projection of all experts.

    bool samplesAreTokens = true; ///< A sample is `seq` tokens.
    bool ownStep = false;         ///< It chooses its own precision.
    bool ownOptimizer = false;
    std::vector<std::string> idleOptimizers{}; ///< These never stepped, so their state is not counted.
    std::optional<VariedBatches> variedBatches{};
    std::string surveyFault{}; ///< The exception that ended the survey of make_batch early.
    std::int64_t ownRanks = 0; ///< Set where the script spreads its model over GPUs itself.
};

/// Traces the step at these settings and this batch size. Throws Untraceable or UnfitRecipe.
using DryRun = std::function<Trace(const Settings&, std::int64_t batch, const Target&)>;

/// PYTORCH_CUDA_ALLOC_CONF for a trial on a GPU: the user's own, with what the settings ask for.
std::string allocatorConfig(const Settings& settings);
/// What a trial's process is asked: the same in both engines.
Json trialRequest(const Settings& settings, std::int64_t batch, const Target& target);
Settings settingsOfRequest(const Json& request);
/// Reads a process's reply: `failure`, or `seconds_per_step`; and `trace`, or `peak_bytes` and
/// `reserved_bytes`.
Trial trialOfReply(const Json& reply, std::int64_t batch, const Target& target);

/// Tells whether a trial's process was killed for its memory. Make one before the process starts.
class KillWatch {
public:
    KillWatch();
    /// A trial that does not fit. Throws where the kill says nothing about the target's memory.
    Trial killedTrial(std::int64_t batch, const Target& target) const;

private:
    std::int64_t m_killsBefore;
};

} // namespace tensorbench::memory
