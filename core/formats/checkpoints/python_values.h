// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/pickle/pickle.h"

#include <tensorbench/plugin.h>

// Pickled values that hold no tensors, as JSON.
namespace tensorbench {

/// Of None, a number, a string, bytes or a name. Anything else is described in angle brackets.
Json scalarToJson(pickle::Value value);
/// As Python's str() would spell a dict key.
std::string keyText(pickle::Value key);

bool isNumpyArray(pickle::Value value);
inline constexpr std::size_t mostNumpyValuesShown = 1024;
/// Nested lists for a small array, else a description.
Json numpyArrayToJson(pickle::Value array);

} // namespace tensorbench
