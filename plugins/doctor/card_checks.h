// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/gpu_choice.h"
#include "plugins/doctor/tool_checks.h"

// The two checks that come first, because the others depend on their facts.
namespace tensorbench::doctor {

/// Finds the card, the driver and PyTorch. Its facts are the report's environment. Among them, `device` is
/// the one to test, or null if no program could reach a card.
Check setupCheck(const DeviceRequest& request);

/// Launches kernels and measures the card. On a GPU its facts are `card_bytes`, `free_bytes`, `is_exclusive`,
/// and `context_bytes`, which is null unless it can be told from other programs' memory.
Check kernelCheck(const Subject& subject);

} // namespace tensorbench::doctor
