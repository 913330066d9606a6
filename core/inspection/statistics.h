// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/inspection/value_pieces.h"

#include <limits>

namespace tensorbench::inspection {

/// Computed in double precision. For a complex tensor they describe the real parts, unless noted.
struct Statistics {
    // These cover the finite values.
    std::int64_t finiteCount = 0;
    std::int64_t zeroCount = 0;
    double minimum = std::numeric_limits<double>::infinity();
    double maximum = -std::numeric_limits<double>::infinity();
    double mean = 0;
    double squaredDeviations = 0;

    // A complex element counts if either of its parts is NaN or infinite.
    std::int64_t nanCount = 0;
    std::int64_t infinityCount = 0;

    // These cover all values.
    double sum = 0;
    double weightedSum = 0; ///< Each value times one more than its row-major position, so order matters.
    double imaginarySum = 0;

    double standardDeviation() const;
    bool isFinite() const { return nanCount == 0 && infinityCount == 0; }
};

Statistics measure(const TensorView& tensor, const ScanProgress& progress);

struct HistogramBin {
    double centre = 0;
    std::int64_t count = 0;
};

/// Bins the finite values: equal bins over their range, or one bin for each integer of a narrow range.
std::vector<HistogramBin> histogram(const TensorView& tensor, const Statistics& statistics,
                                    const ScanProgress& progress);

} // namespace tensorbench::inspection
