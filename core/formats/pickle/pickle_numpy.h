// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/pickle/pickle.h"

#include <variant>

namespace tensorbench::pickle {

/// A numpy.dtype of booleans ('b'), integers ('i', 'u'), floats ('f') or text ('U').
struct NumpyType {
    char kind = 0;
    std::size_t size = 0; ///< In bytes.
    bool bigEndian = false;

    using Element = std::variant<bool, std::int64_t, std::uint64_t, double, std::string>;

    /// Reads a pickled numpy.dtype. Returns nothing for other values and for unsupported types.
    static std::optional<NumpyType> of(Value dtype);
    /// Reads the first `size` bytes.
    Element read(std::string_view bytes) const;
};

/// Whether a name is this function of NumPy 1's or NumPy 2's core: "multiarray.scalar".
bool isNumpyCore(std::string_view name, std::string_view function);

} // namespace tensorbench::pickle
