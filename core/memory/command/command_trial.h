// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/trial.h"

// Real trials of the user's own training program. python/trial_hook halts it and reports its memory.
namespace tensorbench::memory {

struct TrainingCommand {
    std::string line{}; ///< For /bin/sh. Each "{batch}" stands for the size.
    bool onGpu = false;
    std::optional<std::int64_t> limit{};
    std::int64_t steps = 3;
    double mostSeconds = 0;
    std::optional<int> threads{};
    std::function<void()> throwIfStopped{};
};

struct CommandTrial {
    Trial trial{};
    std::optional<Target> target{}; ///< Known once the steps have run.
    std::int64_t steps = 0;         ///< Fewer than asked for if the program ended by itself.
    std::int64_t processes = 0;     ///< Those that stepped.
    std::optional<std::int64_t> batchesPerStep{};
    std::vector<std::string> idleOptimizers{};
};

/// The program failed, and not for lack of memory.
class CommandFailed : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// The program succeeded without any optimizer step.
class CommandDidNotStep : public CommandFailed {
public:
    using CommandFailed::CommandFailed;
};

/// No process of the program is left when this returns or throws.
CommandTrial runCommandTrial(const TrainingCommand& command, std::int64_t batch);

} // namespace tensorbench::memory
