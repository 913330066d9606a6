// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/workload.h"

namespace tensorbench::memory {

Json trialRequest(const Settings& settings, std::int64_t batch, const Target& target)
{
    return {{"batch", batch},
            {"seq", settings.seq},
            {"precision", settings.precision},
            {"optimizer", settings.optimizer},
            {"checkpointing", settings.checkpointing},
            {"device", target.device},
            {"limit", target.tensorLimit()},
            {"capability", target.capability}};
}

Settings settingsOfRequest(const Json& request)
{
    return {request.at("seq"), request.at("precision"), request.at("optimizer"), request.at("checkpointing")};
}

Trial trialOfReply(const Json& reply, std::int64_t batch, const Target& target)
{
    Trial trial{.batch = batch, .failure = reply.value("failure", "")};
    if (reply.contains("trace"))
        trial.trace = traceFromJson(reply.at("trace"));
    if (reply.contains("peak_bytes"))
        trial.usage = {reply.at("peak_bytes"), reply.value("reserved_bytes", reply.at("peak_bytes"))};
    else if (trial.trace)
        trial.usage = usageOn(target, *trial.trace);
    if (trial.failure.empty()) {
        trial.secondsPerStep = reply.at("seconds_per_step").get<double>();
        trial.fits = trial.usage.value().fits(target);
    }
    return trial;
}

Trial killedTrial(std::int64_t batch)
{
    return {.batch = batch, .failure = "killed by the system, most likely for its memory"};
}

} // namespace tensorbench::memory
