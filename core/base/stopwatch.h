// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <chrono>

namespace tensorbench {

class Stopwatch {
public:
    double seconds() const { return std::chrono::duration<double>(Clock::now() - m_start).count(); }
    void restart() { m_start = Clock::now(); }

private:
    using Clock = std::chrono::steady_clock;
    Clock::time_point m_start = Clock::now();
};

} // namespace tensorbench
