// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/trial.h"

namespace tensorbench::memory {

struct LengthQuestion {
    Settings settings{};
    Target target{};
    bool fitsAtOwnLength = false; ///< Whether one sample of `settings.seq` tokens does.
    std::int64_t limit = 0;       ///< The longest sequence that the model takes.
};

/// The longest sequence of which one sample fits, or zero. It is rounded down by up to 128 tokens or 6%.
/// It rests on a trace at that length, or on two around it between which every block grows linearly.
/// Unknown where the step loops over its tokens, since long traces would take minutes. Throws as a DryRun
/// does.
std::optional<std::int64_t> longestSequence(const DryRun& dryRun, const LengthQuestion& question);

} // namespace tensorbench::memory
