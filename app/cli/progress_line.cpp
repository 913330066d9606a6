// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/cli/progress_line.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/cells.h"

#include <fmt/format.h>
#include <unistd.h>

#include <iostream>

namespace tensorbench::cli {

ProgressLine::ProgressLine() : m_isTerminal(::isatty(STDERR_FILENO) != 0) {}

void ProgressLine::update(const Json& event)
{
    constexpr double longWork = 60;
    if (event.at("event") == "estimate") {
        const double seconds = cellNumber(event.value("seconds", Json()));
        if (!std::isfinite(seconds))
            return;
        if (seconds > longWork && m_expectedEnd.value_or(0) < longWork) {
            clear();
            std::cerr << fmt::format(
                "This will take about {}. Ctrl-C stops it and keeps the results so far.\n",
                formatSeconds(seconds));
        }
        m_expectedEnd = m_sinceStart.seconds() + seconds;
        return;
    }
    m_fraction = cellNumber(event.value("fraction", Json()));
    m_message = printable(event.value("message", ""));
    if (m_sinceShown.seconds() < (m_isTerminal ? 0.1 : 5))
        return;
    m_sinceShown.restart();
    m_isDrawn = m_isTerminal;
    // Wrapping is off while the line is drawn, since a wrapped line could not be erased.
    std::cerr << (m_isTerminal ? fmt::format("\r\033[K\033[?7l{}\033[?7h", describe()) : describe() + '\n');
}

void ProgressLine::clear()
{
    if (std::exchange(m_isDrawn, false))
        std::cerr << "\r\033[K";
}

std::string ProgressLine::describe() const
{
    const double elapsed = m_sinceStart.seconds();
    double left = m_expectedEnd.value_or(0) - elapsed;
    if (left <= 0 && m_fraction > 0.02 && elapsed > 1)
        left = elapsed * (1 - m_fraction) / m_fraction;
    std::string text = m_fraction >= 0 ? fmt::format("{:3.0f}%  {}", 100 * m_fraction, m_message) : m_message;
    return left >= 1 ? fmt::format("{}, about {} left", text, formatSeconds(std::round(left))) : text;
}

} // namespace tensorbench::cli
