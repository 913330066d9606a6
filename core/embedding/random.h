// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <limits>

namespace tensorbench::embedding {

/// SplitMix64. Drawing requests with a Mersenne twister would take longer than looking them up.
class Random {
public:
    using result_type = std::uint64_t;

    explicit Random(std::uint64_t seed) : m_state(seed) {}

    static constexpr result_type min() { return 0; }
    static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }

    result_type operator()()
    {
        std::uint64_t mixed = m_state += 0x9E3779B97F4A7C15U;
        mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9U;
        mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EBU;
        return mixed ^ mixed >> 31;
    }

    std::int64_t below(std::int64_t limit)
    {
        return static_cast<std::int64_t>(static_cast<__uint128_t>((*this)()) * limit >> 64);
    }

    /// Above 0 and at most 1.
    double fraction() { return static_cast<double>(((*this)() >> 11) + 1) * 0x1p-53; }

private:
    std::uint64_t m_state;
};

} // namespace tensorbench::embedding
