// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/pickle/pickle.h"

#include <vector>

namespace tensorbench::contraction {

/// An array as NumPy stores it. Its type and its length have not been checked.
struct NumpyArray {
    std::string type; ///< As `dtype.str` spells it: "<c16".
    std::vector<std::int64_t> shape;
    /// The axes as they are stored, slowest first. Empty for row-major order.
    std::vector<std::int64_t> axisOrder;
    std::string bytes;
};

/// The shape of a pickled array, or an empty one for a number. Nothing for any other value.
std::optional<std::vector<std::int64_t>> pickledShape(pickle::Value value);
/// Copies values that each have a pickledShape(). Throws BadInput if the copies would not fit in memory.
std::vector<NumpyArray> pickledArrays(std::span<const pickle::Value> values, const std::string& origin);

/// Reads a .npy file. Throws BadInput, in which `origin` names it.
NumpyArray readNpy(std::string_view content, const std::string& origin);

} // namespace tensorbench::contraction
