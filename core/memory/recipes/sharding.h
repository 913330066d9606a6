// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/recipes/settings.h"
#include "core/memory/trace/trace.h"

namespace tensorbench::memory {

/// What one of several GPUs allocates and sends, from the trace of a single one.
///
/// ddp    adds DistributedDataParallel's buckets, which hold a second copy of the gradients.
/// zero2  reduces each layer's gradients to a shard as its backward pass ends, and shards the optimizer.
/// fsdp   also shards the weights. As in FSDP2, a layer is gathered for each pass, the next is prefetched,
///        and what lies outside the layers stays gathered through the step.
Trace onOneOfSeveral(const Trace& trace, const Settings& settings);

} // namespace tensorbench::memory
