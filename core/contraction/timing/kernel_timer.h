// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/timing/kernel.h"

#include <ATen/core/Tensor.h>

namespace tensorbench::contraction {

/// The most that a device was seen to do with one element type.
struct Roofline {
    double multiplyAddsPerSecond = 1e8;
    double elementsPerSecond = 1e8; ///< Read or written.
    double secondsPerCall = 0;

    double seconds(const Kernel& kernel) const;
};

enum class TimeSource {
    Measured,     ///< Run at its true size.
    Extrapolated, ///< Run at a smaller size, and scaled up along the roofline.
    Predicted,    ///< Not run.
};

struct KernelTime {
    double seconds = 0;
    TimeSource source = TimeSource::Predicted;
};

class KernelTimer {
public:
    /// Measures the roofline, in about `seconds`.
    KernelTimer(const at::TensorOptions& options, double memoryBytes, double seconds);

    const Roofline& roofline() const { return m_roofline; }

    /// Runs as much of the kernel as the memory and about `seconds` allow.
    KernelTime measure(const Kernel& kernel, double seconds);

private:
    Kernel scaledDown(Kernel kernel, double rooflineSeconds) const;
    double run(const Kernel& kernel, double seconds);
    at::Tensor operands(std::int64_t elements);

    at::Tensor m_data;
    double m_mostElements;
    Roofline m_roofline;
};

} // namespace tensorbench::contraction
