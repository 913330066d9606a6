// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/analysis.h"
#include "core/contraction/timing/kernel_timer.h"

#include <functional>

namespace tensorbench::contraction {

/// What the steps of one shape take in one slice.
struct ShapeTime {
    ShapeTotal total;
    double productSeconds = 0;
    double copySeconds = 0;                   ///< Transposing their operands.
    double unmeasuredSeconds = 0;             ///< The part of both that did not run at its true size.
    TimeSource source = TimeSource::Measured; ///< The least certain among their kernels.

    double seconds() const { return productSeconds + copySeconds; }
};

/// The distinct kernels of one slice of a tree, and their times.
class Workload {
public:
    /// Times start as the roofline's. Throws BadInput for steps whose costs are beyond a double.
    Workload(const Tree& tree, const Analysis& analysis, const Roofline& roofline);

    /// Runs kernels, the costliest first, until all have run or the time is spent. `onProgress` is
    /// given the fraction done, and may throw.
    void measure(KernelTimer& timer, double seconds, const std::function<void(double)>& onProgress);

    /// The slowest first.
    std::vector<ShapeTime> byShape() const;

private:
    struct Entry {
        KernelTime time;
        std::vector<std::size_t> shapes; ///< One for each call.

        double seconds() const { return time.seconds * static_cast<double>(shapes.size()); }
    };

    void scalePredictions(const Roofline& roofline);

    std::vector<ShapeTotal> m_shapes;
    std::map<Kernel, Entry> m_kernels;
};

} // namespace tensorbench::contraction
