// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/python/script_workload.h"

#include "core/base/documents.h"
#include "core/base/errors.h"

#include <csignal>

namespace tensorbench::memory {

Trace ScriptWorkload::dryRun(const Settings& settings, std::int64_t batch, const Target& target)
{
    if (!m_tracer) {
        m_tracer.emplace(probeOptions(false));
        // Outside the try: a file that does not even load is at fault, and not merely untraceable.
        m_tracer->call("memory.load");
    }
    try {
        const Json reply =
            m_tracer->call("memory.dry_run", {{"request", requestFor(settings, batch, target)}});
        if (reply.contains("failure"))
            throw Untraceable(reply.at("failure").get<std::string>());
        m_samplesAreTokens = reply.at("samples_are_tokens");
        return traceFromJson(reply.at("trace"));
    } catch (const scripts::ScriptError& error) {
        throw Untraceable(error.summary());
    } catch (const scripts::ProbeDied& death) {
        m_tracer.reset();
        throw Untraceable("Python ended with " + death.status().describe());
    }
}

Trial ScriptWorkload::measure(const Settings& settings, std::int64_t batch, const Target& target)
{
    m_tracer.reset();
    // On a CPU the probe forks for each trial. CUDA does not survive a fork.
    if (!m_runner)
        m_runner.emplace(probeOptions(target.isGpu()));
    Json request = requestFor(settings, batch, target);
    request["tokens"] = m_options.tokens;
    // Beyond the limit a step may finish, which tells its true need, but never beyond what is free.
    request["free_bytes"] = target.freeBytes;
    try {
        const Json reply = m_runner->call("memory.measure", {{"request", request}});
        if (target.isGpu())
            m_runner.reset();
        if (reply.contains("ending"))
            runFailed("{}: Python ended with {} at batch {}. The log has its output.",
                      m_options.probe.script.string(), reply.at("ending").get<std::string>(), batch);
        m_samplesAreTokens = reply.value("samples_are_tokens", m_samplesAreTokens);
        return trialOfReply(reply, batch, target);
    } catch (const scripts::ProbeDied& death) {
        m_runner.reset();
        if (death.status().signal != SIGKILL)
            throw;
        return killedTrial(batch);
    }
}

std::int64_t ScriptWorkload::positions() const
{
    for (const char* key : {"max_position_embeddings", "n_positions"})
        if (const Json value = m_options.config.value(key, Json()); value.is_number_integer())
            return value;
    return 0;
}

Json ScriptWorkload::requestFor(const Settings& settings, std::int64_t batch, const Target& target) const
{
    Json config = m_options.config;
    config["seq"] = settings.seq;
    config["grad_checkpoint"] = settings.checkpointing;
    applyOverrides(config, m_options.overrides);
    Json request = trialRequest(settings, batch, target);
    request["config"] = std::move(config);
    request["seed"] = m_options.seed;
    return request;
}

scripts::ProbeOptions ScriptWorkload::probeOptions(bool withGpu) const
{
    scripts::ProbeOptions options = m_options.probe;
    // A script with its own train_step takes any GPU that it finds.
    if (!withGpu)
        options.environment["CUDA_VISIBLE_DEVICES"] = "";
    // Keeps the profiler's chatter out of the log.
    options.environment["KINETO_LOG_LEVEL"] = "6";
    return options;
}

} // namespace tensorbench::memory
