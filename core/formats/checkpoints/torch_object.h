// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/checkpoints/checkpoint.h"
#include "core/formats/checkpoints/torch_tensor.h"

namespace tensorbench {

/// Splits what torch.save was given into tensors and metadata, and finds the weights root.
Checkpoint readTorchObject(pickle::Value root, const StorageSource& storages, const std::string& origin);

} // namespace tensorbench
