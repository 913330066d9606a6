// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

namespace tensorbench {

/// Sends the timeline of a made-up training run, with as many steps as make at least so many blocks.
void sketchMemory(const Job& job, int blockCount);

} // namespace tensorbench
