// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <atomic>
#include <csignal>

namespace tensorbench {

/// The last signal that asked this process to stop, or zero.
inline std::atomic<int> stopSignal = 0;

/// From now on SIGINT, SIGTERM and SIGHUP only set `stopSignal`. `flags` are those of sigaction().
inline void catchStopSignals(int flags)
{
    struct sigaction action{};
    action.sa_handler = [](int number) { stopSignal = number; };
    action.sa_flags = flags;
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
        // Under nohup, a hang-up stays ignored.
        if (struct sigaction old{};
            ::sigaction(number, nullptr, &old) == 0 && (number != SIGHUP || old.sa_handler != SIG_IGN))
            ::sigaction(number, &action, nullptr);
    }
}

} // namespace tensorbench
