// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/split_mix.h"

#include <cmath>
#include <cstdint>

namespace tensorbench::contraction {

class Random : public SplitMix {
public:
    using SplitMix::SplitMix;

    int below(std::size_t count) { return static_cast<int>(((*this)() >> 32) * count >> 32); }
    /// A uniform number strictly between 0 and 1.
    double uniform() { return (static_cast<double>((*this)() >> 12) + 0.5) * 0x1p-52; }
    double between(double low, double high) { return low + (high - low) * uniform(); }
    double logBetween(double low, double high) { return low * std::pow(high / low, uniform()); }
    double gumbel() { return -std::log(-std::log(uniform())); }
};

} // namespace tensorbench::contraction
