// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/checkpoints/torch_tensor.h"

// Tensor subclasses that keep their data in attributes: DTensor, ShardedTensor and torchao's weights.
namespace tensorbench {

/// Like readTorchTensor(), but also gives such a subclass as one tensor.
std::optional<TorchTensor> readTensorOrSubclass(pickle::Value value, const std::string& path,
                                                const StorageSource& storages, const std::string& origin);

/// An attribute of an object, or of its saved state. None if it is absent.
pickle::Value attributeOf(pickle::Value holder, std::string_view name);

} // namespace tensorbench
