// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/snapshot/steps.h"

namespace tensorbench::snapshot {

/// The first step also allocates what is meant to stay, so two more are needed to see a trend.
inline constexpr std::size_t stepsToJudgeGrowth = 3;

/// A stack that holds more from step to step.
struct Growth {
    StackId stack{};
    double bytesPerStep = 0;
    std::int64_t heldBytes = 0; ///< At the last step.
};

/// `lastFailure` is the event at which the run last ran out of memory, or 0.
std::vector<Growth> findGrowth(const History& history, const Origins& origins, const Steps& steps,
                               std::int64_t lastFailure);

/// The bytes in use just before each mark.
std::vector<std::int64_t> bytesAtSteps(const Timeline& timeline, const Steps& steps);

} // namespace tensorbench::snapshot
