// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

#include <set>
#include <string>

namespace tensorbench {

/// The dotted paths of values whose Python type JSON cannot express, so that a writer can restore the type.
struct PythonTypes {
    std::set<std::string> tuples;      ///< Arrays that are tuples, not lists.
    std::set<std::string> integerKeys; ///< Members whose key is an integer.
};

/// Everything in a checkpoint that is not a tensor.
struct Metadata {
    /// Numbers may be infinite or NaN. An object of a Python class appears as its attributes.
    Json values = Json::object();
    PythonTypes types;
};

} // namespace tensorbench
