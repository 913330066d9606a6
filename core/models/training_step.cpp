// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/models/training_step.h"

namespace tensorbench {

at::Tensor trainingStep(const Network& network, Optimizer& optimizer, const at::Tensor& batch)
{
    const at::Tensor loss = network.loss(batch.slice(1, 0, -1), batch.slice(1, 1));
    loss.backward();
    optimizer.step();
    optimizer.clearGradients();
    return loss.detach();
}

} // namespace tensorbench
