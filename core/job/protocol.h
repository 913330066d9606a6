// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

#include <chrono>

#include "core/base/json_text.h"

// What Worker and `tensorbench worker` say to each other, as one JSON object a line. The worker
// greets with a "hello" event. It then takes "run" and "cancel" messages, answers a run with the
// tool's events, and ends when its input does.
namespace tensorbench::protocol {

inline constexpr int version = 1;

/// How long a tool has to end by itself after a stop request.
inline constexpr std::chrono::milliseconds gracePeriod{700};

inline std::string line(const Json& value)
{
    return jsonText(value) + '\n';
}

/// Null for a line that is no event: a login banner, Slurm's notices, or what a library printed.
inline Json parseEvent(std::string_view text)
{
    auto event = parseJson(text);
    return event && event->is_object() && event->contains("event") ? std::move(*event) : Json();
}

inline Json finishedEvent(const std::string& status, const std::string& error)
{
    return {{"event", "finished"}, {"status", status}, {"error", error}};
}

} // namespace tensorbench::protocol
