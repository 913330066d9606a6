// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/pickle/pickle.h"
#include "core/formats/tensor_view.h"

#include <tensorbench/plugin.h>

#include <map>

// Converts pickled values other than PyTorch tensors: to JSON, and NumPy arrays also to tensors.
namespace tensorbench {

/// Converts None, a number, a string, bytes or a name. Anything else is described in angle brackets.
Json scalarToJson(pickle::Value value);
/// A dict key as Python's str() prints it.
std::string keyText(pickle::Value key);

bool isNumpyArray(pickle::Value value);
inline constexpr std::size_t mostNumpyValuesShown = 1024;
/// Nested lists for a small array, else a description.
Json numpyArrayToJson(pickle::Value array);

/// The type of an array of booleans, integers or floats. Nothing for any other value.
std::optional<DType> numpyElementType(pickle::Value value);

/// Copies arrays out of a pickle, which their tensors outlive. Data that arrays share is copied once.
class NumpyTensors {
public:
    /// Nothing for a value that has no numpyElementType(). Throws BadInput for a damaged array.
    std::optional<TensorView> read(pickle::Value value, const std::string& path, const std::string& origin);

private:
    /// By the address of the data, and the size of an element if its bytes were swapped.
    std::map<std::pair<const char*, std::size_t>, Storage> m_copies;
};

} // namespace tensorbench
