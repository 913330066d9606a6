// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/lookup.h"

namespace tensorbench::embedding {

/// How much rounding an implementation is allowed.
enum class Arithmetic {
    Float, ///< It sums in fp32 and rounds once, to the output type.
    Half,  ///< It may also round weights and results to 16 bits on the way.
};

struct Agreement {
    double maxAbsError = 0;
    bool withinRounding = true;
};

/// Compares an output with the plain lookup: a row at a time, summed in double precision.
Agreement checkOutput(const Problem& problem, const Batch& batch, std::span<const float> output,
                      Arithmetic arithmetic, const Heartbeat& heartbeat);

} // namespace tensorbench::embedding
