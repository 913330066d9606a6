// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/pickle/pickle.h"

#include <tensorbench/plugin.h>

namespace tensorbench::contraction {

/// A network that was pickled as plain values, in the form that readJsonTree() takes.
struct PickledNetwork {
    Json document = Json::object();
    /// Alternatives for the document's `path`. The Einsum Benchmark stores two.
    Json paths = Json::array();
    /// The inputs' values, if the file has them. Each has a pickledShape().
    std::span<const pickle::Value> arrays;
};

/// Reads (equation, arrays or shapes, paths...), (inputs, output, ..., size_dict), or a dict with the keys of
/// a JSON network. Returns nothing for any other value.
std::optional<PickledNetwork> readPickledNetwork(pickle::Value root, const std::string& origin);

} // namespace tensorbench::contraction
