// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/allocator/target.h"

namespace tensorbench::memory {

/// The GPUs that a card's link connects at its full speed.
inline constexpr std::int64_t mostInOneMachine = 8;

/// An estimate of the time that this work takes on a card. docs/batch-method.md gives the constants' sources.
double estimateSeconds(const Work& work, const Peaks& card);

} // namespace tensorbench::memory
