// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/stopwatch.h"

#include <tensorbench/plugin.h>

namespace tensorbench::cli {

/// Progress and time left on standard error: one line that is redrawn on a terminal, and a new line
/// now and then in a log.
class ProgressLine {
public:
    ProgressLine();

    /// Takes "progress" and "estimate" events.
    void update(const Json& event);
    /// Makes room for other output.
    void clear();

private:
    std::string describe() const;

    bool m_isTerminal;
    bool m_isDrawn = false;
    double m_fraction = -1;
    std::string m_message;
    std::optional<double> m_expectedEnd; ///< In seconds from the start, by the tool's own estimate.
    Stopwatch m_sinceStart;
    Stopwatch m_sinceShown;
};

} // namespace tensorbench::cli
