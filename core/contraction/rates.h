// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// How fast a device does the parts of a contraction in PyTorch.
namespace tensorbench::contraction {

/// The type of the elements, as far as it affects speed.
struct Precision {
    double bytes = 8;
    bool isComplex = true;
};

/// Times are in seconds, for one element type.
struct Rates {
    double multiplyAdd = 0;
    double element = 0;      ///< To read or write one element in sequence.
    double freshElement = 0; ///< The page faults of a large result, for each element.
    double cacheLine = 0;    ///< To fetch a line out of sequence.
    double copyLoop = 0;     ///< To start the two innermost loops of a transpose.
    double call = 0;         ///< The fixed cost of a step.
    double elementBytes = 8;

    /// What a typical intermediate element costs to write, transpose and read, in multiply-adds.
    double balance() const;
};

struct Processor {
    double cyclesPerSecond = 3.2e9;
    double flopsPerCycle = 32;        ///< Of one core, in float32.
    double bytesPerSecond = 2e10;     ///< Read or written by one core, while all of them copy.
    double freshBytesPerSecond = 3e9; ///< The same for the first write to new pages.
    int cores = 1;
};

/// Measures `cores` cores of this machine in about 50 ms. It uses processor time, so other programs matter
/// little.
Processor measureProcessor(int cores);

/// A GPU's published peaks.
struct Accelerator {
    double fp32Flops = 0;
    double halfFlops = 0;
    double bytesPerSecond = 0;
    double capability = 0;
};

Rates ratesOf(const Processor& processor, Precision precision);
Rates ratesOf(const Accelerator& card, Precision precision);

} // namespace tensorbench::contraction
