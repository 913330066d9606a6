// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/pickle/pickle.h"
#include "core/formats/tensor_view.h"

#include <functional>

// Reads the storages and tensors in the pickle that torch.save writes.
namespace tensorbench {

struct StorageReference {
    std::string_view key;
    DType dtype = DType::UInt8;
    std::int64_t firstElement = 0; ///< Very old files have views of storages.
};

/// Reads a persistent id. Throws BadInput for an unsupported storage type.
std::optional<StorageReference> readStorageReference(pickle::Value value, const std::string& origin);

using StorageSource = std::function<Storage(std::string_view key)>;

struct TorchTensor {
    TensorView view;
    bool isQuantised = false;
};

/// A dense tensor, parameter or bare storage, checked against its data. Nothing for any other value.
std::optional<TorchTensor> readTorchTensor(pickle::Value value, const std::string& path,
                                           const StorageSource& storages, const std::string& origin);

} // namespace tensorbench
