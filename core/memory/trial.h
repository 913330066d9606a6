// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/allocator/target.h"

#include <compare>
#include <functional>
#include <stdexcept>

namespace tensorbench::memory {

/// What the user can change about a training step, besides its batch size.
struct Settings {
    std::int64_t seq = 256;
    std::string precision = "fp32";
    std::string optimizer = "adamw";
    bool checkpointing = true;

    auto operator<=>(const Settings&) const = default;
};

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

/// A script's make_batch gives the same batch for every size from `size` up.
struct BatchStopsGrowing : std::exception {
    explicit BatchStopsGrowing(std::int64_t largest) : size(largest) {}
    std::int64_t size;
};

/// What a script's step turns out to do. The defaults are those of a model without a script.
struct StepFacts {
    struct VariedBatches {
        std::int64_t draws = 0;
        std::vector<std::vector<std::int64_t>> largestShapes{};
    };

    bool samplesAreTokens = true; ///< A sample is `seq` tokens.
    bool ownStep = false;         ///< It chooses its own precision.
    bool ownOptimizer = false;
    std::vector<std::string> idleOptimizers{}; ///< These never stepped, so their state is not counted.
    std::optional<VariedBatches> variedBatches{};
};

/// Traces the step at these settings and this batch size. Throws Untraceable.
using DryRun = std::function<Trace(const Settings&, std::int64_t batch, const Target&)>;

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
