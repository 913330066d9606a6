// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/split_mix.h"

#include <cstdint>

namespace tensorbench::embedding {

class Random : public SplitMix {
public:
    using SplitMix::SplitMix;

    std::int64_t below(std::int64_t limit)
    {
        return static_cast<std::int64_t>(static_cast<__uint128_t>((*this)()) * limit >> 64);
    }

    /// A uniform number above 0 and at most 1.
    double fraction() { return static_cast<double>(((*this)() >> 11) + 1) * 0x1p-53; }
};

} // namespace tensorbench::embedding
