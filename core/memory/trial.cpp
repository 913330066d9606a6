// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/trial.h"

#include "core/base/errors.h"
#include "core/base/installation.h"

#include <fstream>

namespace tensorbench::memory {
namespace {

/// How many processes the kernel has killed for memory, in the machine or in a control group.
std::int64_t outOfMemoryKills()
{
    std::ifstream counters("/proc/vmstat");
    std::int64_t count = 0;
    for (std::string name; counters >> name >> count;) {
        if (name == "oom_kill")
            return count;
    }
    return 0;
}

} // namespace

std::string allocatorConfig(const Settings& settings)
{
    const std::string own = environmentVariable("PYTORCH_CUDA_ALLOC_CONF")
                                .value_or(environmentVariable("PYTORCH_ALLOC_CONF").value_or(""));
    return settings.expandableSegments ? own + (own.empty() ? "" : ",") + "expandable_segments:True" : own;
}

Json trialRequest(const Settings& settings, std::int64_t batch, const Target& target)
{
    return {{"batch", batch},
            {"seq", settings.seq},
            {"precision", settings.precision},
            {"optimizer", settings.optimizer},
            {"checkpointing", settings.checkpointing},
            {"lora_rank", settings.loraRank},
            {"lora_targets", settings.loraTargets},
            {"lora_dropout", settings.loraDropout},
            {"quantize", settings.quantize},
            {"upcasts", settings.upcasts && settings.trains() && !settings.shardsWeights()},
            {"attention", settings.attention},
            {"fused_loss", settings.fusedLoss},
            {"loop", settings.loop},
            {"phase", settings.phase},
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

KillWatch::KillWatch() : m_killsBefore(outOfMemoryKills()) {}

Trial KillWatch::killedTrial(std::int64_t batch, const Target& target) const
{
    if (outOfMemoryKills() == m_killsBefore)
        runFailed(
            "The trial of batch {} was killed from outside, and not by the kernel for its memory, so it is "
            "unknown whether it fits. Run again; if a memory monitor killed it, lower --memory-limit.",
            batch);
    if (target.isGpu())
        runFailed(
            "The trial of batch {} ran out of this machine's main memory, so it is unknown whether it fits "
            "on the GPU. Free some memory, or use --mode predict.",
            batch);
    return {.batch = batch, .failure = "killed by the system for its memory"};
}

} // namespace tensorbench::memory
