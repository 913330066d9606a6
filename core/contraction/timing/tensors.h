// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/files/numpy_array.h"
#include "core/contraction/network.h"
#include "core/formats/tensor_view.h"

#include <ATen/core/Tensor.h>

#include <filesystem>

// The data that a tree is contracted on.
namespace tensorbench::contraction {

/// The types that a contraction runs in, and nothing for the others.
std::optional<at::ScalarType> scalarTypeOf(DType dtype);

/// Normal values, scaled so that the result's are near 1 whatever the network's size.
std::vector<at::Tensor> randomInputs(const Network& network, const at::TensorOptions& options,
                                     std::uint64_t seed);

/// The tensors of a checkpoint or a .npz archive, in the order of the numbers that end their names, or else
/// in the file's. Also the arrays of a network's own file. Throws BadInput unless they have the shapes of
/// the network's inputs.
std::vector<TensorView> openInputs(const std::filesystem::path& path, const Network& network);
/// The same for arrays in the network's order.
std::vector<TensorView> inputsOfArrays(std::vector<NumpyArray> arrays, const Network& network,
                                       const std::string& origin);
/// The narrowest type that holds them all. Integers and booleans count as float64.
DType commonType(const std::vector<TensorView>& inputs);
std::vector<at::Tensor> loadInputs(const std::vector<TensorView>& inputs, const at::TensorOptions& options);

/// Writes one tensor, "result": as safetensors under that extension, and else as torch.save does.
void saveResult(const std::filesystem::path& path, const at::Tensor& result, DType dtype);

} // namespace tensorbench::contraction
