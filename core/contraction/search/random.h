// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

namespace tensorbench::contraction {

/// SplitMix64. The annealer draws a number every few nanoseconds, which the standard engines cannot match.
class Random {
public:
    using result_type = std::uint64_t;

    explicit Random(std::uint64_t seed) : m_state(seed) {}

    static constexpr result_type min() { return 0; }
    static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }
    result_type operator()()
    {
        std::uint64_t bits = m_state += 0x9e3779b97f4a7c15;
        bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
        bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
        return bits ^ (bits >> 31);
    }

    int below(std::size_t count) { return static_cast<int>(((*this)() >> 32) * count >> 32); }
    /// Never quite 0 or 1.
    double uniform() { return (static_cast<double>((*this)() >> 12) + 0.5) * 0x1p-52; }
    double between(double low, double high) { return low + (high - low) * uniform(); }
    double logBetween(double low, double high) { return low * std::pow(high / low, uniform()); }
    double gumbel() { return -std::log(-std::log(uniform())); }

private:
    std::uint64_t m_state;
};

} // namespace tensorbench::contraction
