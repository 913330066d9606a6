// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

#include <chrono>

// What Worker and `tensorbench worker` say to each other, as one JSON object a line. The worker
// greets with a "hello" event. It then takes "run" and "cancel" messages, answers a run with the
// tool's events, and ends when its input does.
namespace tensorbench::protocol {

inline constexpr int version = 1;

/// How long a tool has to end by itself after a stop request.
inline constexpr std::chrono::milliseconds gracePeriod{700};

inline std::string line(const Json& value)
{
    return value.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

inline Json finishedEvent(const std::string& status, const std::string& error)
{
    return {{"event", "finished"}, {"status", status}, {"error", error}};
}

} // namespace tensorbench::protocol
