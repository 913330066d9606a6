// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/allocator/target.h"

#include <stdexcept>

namespace tensorbench::memory {

/// What the user can change about a training step, besides its batch size.
struct Settings {
    std::int64_t seq = 256;
    std::string precision = "fp32";
    std::string optimizer = "adamw";
    bool checkpointing = true;
};

/// Two real training steps at one batch size.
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

/// A model and its training step: built in, or a user's script.
class Workload {
public:
    virtual ~Workload() = default;

    /// Traces the operators that the target would run, without tensor memory. Throws Untraceable.
    virtual Trace dryRun(const Settings& settings, std::int64_t batch, const Target& target) = 0;
    /// Runs in a process of its own, so that nothing a failed trial leaves behind can reach the next.
    virtual Trial measure(const Settings& settings, std::int64_t batch, const Target& target) = 0;

    /// A script runs the user's code and takes seconds to start, even for a dry run.
    virtual bool isScript() const = 0;
    /// True when a sample is `seq` tokens. A script knows this once it has run.
    virtual bool samplesAreTokens() const = 0;
    /// The longest sequence that the model is made for, or zero where that is not known.
    virtual std::int64_t positions() const = 0;
};

/// What a trial's process is asked: the same for the built-in models' and for the probe.
Json trialRequest(const Settings& settings, std::int64_t batch, const Target& target);
Settings settingsOfRequest(const Json& request);
/// Reads a process's reply: `failure`, or `seconds_per_step`; and `trace`, or `peak_bytes` and
/// `reserved_bytes`.
Trial trialOfReply(const Json& reply, std::int64_t batch, const Target& target);
/// The trial of a process that the system killed, as it does when memory runs out.
Trial killedTrial(std::int64_t batch);

} // namespace tensorbench::memory
