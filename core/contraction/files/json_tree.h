// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/files/loaded_tree.h"

#include <tensorbench/plugin.h>

namespace tensorbench::contraction {

/// Reads a network, with its path and slices if it has any, under the keys of cotengra, omeco or
/// OMEinsum. `typedSizes` serves a file that has no sizes: as parseSizes() reads it, or one size for all.
LoadedTree readJsonTree(const Json& document, const std::string& origin, std::string_view typedSizes);

/// Whether a document with this key holds a network.
bool isInputsKey(std::string_view key);
bool looksLikePath(const Json& value);
/// JSON keys are strings, so the label 7, or 7.0, is "7" in size_dict.
std::string labelName(const Json& label);

} // namespace tensorbench::contraction
