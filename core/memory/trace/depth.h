// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/trace/trace.h"

#include <optional>

namespace tensorbench::memory {

/// A model whose layers repeat.
struct Repetition {
    std::string stack{}; ///< The name of the list that holds them, such as "model.layers".
    std::int64_t layers = 0;
    std::int64_t period = 0;
};

/// The whole model's trace, from those with `depth` layers and with one period more.
///
/// The deeper trace must be the shallower with runs of events put in. These runs are then repeated. Gives
/// nothing where the two differ in another way, as when a tensor's size depends on the depth.
std::optional<Trace> deepen(const Trace& shallow, const Trace& deeper, std::int64_t depth,
                            const Repetition& model);

} // namespace tensorbench::memory
