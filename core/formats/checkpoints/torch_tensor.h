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
    std::int64_t rankCount = 0; ///< The processes that a distributed tensor is spread over, if known.
    int valuesVisited = 0;      ///< The work of reading a subclass.
};

struct RebuildCall {
    std::string_view function;
    std::span<const pickle::Value> arguments;
    pickle::Value state{}; ///< The attributes of a subclass.
};

/// Unwraps a Parameter, a tensor subclass or a tensor of another device, down to the call that rebuilds it.
RebuildCall unwrapTensor(pickle::Value value);
/// "float32" for the global torch.float32.
std::string_view lastNamePart(pickle::Value global);
/// Leaves errors to checkView(): a non-integer becomes -1, and a long list is cut to one past the limit.
std::vector<std::int64_t> readDimensions(pickle::Value tuple);

/// A dense tensor, parameter or bare storage, checked against its data. Nothing for any other value.
std::optional<TorchTensor> readTorchTensor(pickle::Value value, const std::string& path,
                                           const StorageSource& storages, const std::string& origin);

} // namespace tensorbench
