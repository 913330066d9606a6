// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/models/network.h"
#include "core/models/optimizer.h"

namespace tensorbench {

/// Forward, backward and update on token ids [batch, length + 1]. Frees the gradients, and returns the
/// loss from before the update.
at::Tensor trainingStep(const Network& network, Optimizer& optimizer, const at::Tensor& batch);

} // namespace tensorbench
