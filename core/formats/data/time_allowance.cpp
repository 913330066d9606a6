// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/data/time_allowance.h"

#include "core/formats/format_limits.h"

#include <ctime>
#include <utility>

namespace tensorbench {
namespace {

std::chrono::nanoseconds timeOn(clockid_t clock)
{
    timespec now{};
    ::clock_gettime(clock, &now);
    return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

} // namespace

TimeAllowance::TimeAllowance() : m_allowed(timeOn(CLOCK_THREAD_CPUTIME_ID) + limits::patternAllowance) {}

void TimeAllowance::earn(std::size_t bytes)
{
    m_allowed += limits::patternTimePerByte * static_cast<std::int64_t>(bytes);
}

bool TimeAllowance::isSpent()
{
    // The processor clock costs a system call, so it is read once for each tick of the coarse one.
    const auto tick = timeOn(CLOCK_MONOTONIC_COARSE);
    return std::exchange(m_lastAsked, tick) != tick && timeOn(CLOCK_THREAD_CPUTIME_ID) > m_allowed;
}

} // namespace tensorbench
