// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/python/python_steps.h"

#include "core/base/errors.h"

#include <algorithm>
#include <csignal>

namespace tensorbench::models {

using namespace memory;

PythonSteps::PythonSteps(PythonLaunch launch, ConfigFor config, std::uint64_t seed)
    : m_launch(std::move(launch)), m_config(std::move(config)), m_seed(seed)
{
}

PythonProcess& PythonSteps::tracer()
{
    if (!m_tracer)
        m_tracer.emplace(launch(false)).call("memory.load");
    return *m_tracer;
}

Trace PythonSteps::dryRun(const Settings& settings, std::int64_t batch, const Target& target)
{
    // Outside the try: a file that does not even load is at fault, and not merely untraceable.
    PythonProcess& process = tracer();
    try {
        const Json reply = run(process, "memory.dry_run", trialRequest(settings, batch, target), settings);
        if (reply.contains("failure"))
            throw Untraceable(reply.at("failure").get<std::string>());
        return traceFromJson(reply.at("trace"));
    } catch (const ModelError& error) {
        throw Untraceable(error.summary());
    } catch (const PythonDied& death) {
        m_tracer.reset();
        throw Untraceable("Python ended with " + death.status().describe());
    }
}

Trial PythonSteps::measure(const Settings& settings, std::int64_t batch, const Target& target,
                           const std::vector<std::int64_t>& tokens)
{
    m_tracer.reset();
    // On a CPU the process forks for each trial. CUDA does not survive a fork, so there each gets a new one.
    if (!m_runner || target.isGpu())
        m_runner.emplace(launch(target.isGpu()));
    Json request = trialRequest(settings, batch, target);
    request["tokens"] = tokens;
    // A step may run past the limit, which tells its true need, but never past what is free.
    request["free_bytes"] = target.freeBytes;
    const KillWatch kills;
    try {
        const Json reply = run(*m_runner, "memory.measure", std::move(request), settings);
        if (target.isGpu())
            m_runner.reset();
        if (reply.contains("ending"))
            runFailed("{}: Python ended with {} at batch {}. The log has its output.", m_launch.subject,
                      reply.at("ending").get<std::string>(), batch);
        return reply.contains("killed") ? kills.killedTrial(batch, target)
                                        : trialOfReply(reply, batch, target);
    } catch (const PythonDied& death) {
        m_runner.reset();
        if (death.status().signal != SIGKILL)
            throw;
        return kills.killedTrial(batch, target);
    }
}

Json PythonSteps::run(PythonProcess& process, const std::string& method, Json request,
                      const Settings& settings)
{
    request["config"] = m_config(settings);
    request["seed"] = m_seed;
    // Drawing many batches takes time. It is repeated where their shapes vary, or at a much larger size,
    // whose batches hold more samples.
    const std::int64_t batch = request.at("batch");
    const bool surveys = batch > 4 * m_surveyedBatch || m_facts.variedBatches;
    request["survey"] = surveys;
    Json reply = process.call(method, {{"request", std::move(request)}});
    if (reply.contains("largest_batch"))
        throw BatchStopsGrowing(reply.at("largest_batch").get<std::int64_t>());
    if (!reply.contains("defines"))
        return reply;
    if (surveys)
        m_surveyedBatch = std::max(m_surveyedBatch, batch);
    const std::vector<std::string> defined = reply.at("defines");
    const auto defines = [&](const char* name) { return std::ranges::count(defined, name) > 0; };
    m_facts.samplesAreTokens = !defines("make_batch");
    m_facts.ownStep = defines("train_step");
    m_facts.ownOptimizer = m_facts.ownStep || defines("make_optimizer");
    reply.at("idle_optimizers").get_to(m_facts.idleOptimizers);
    if (const Json& varied = reply.at("varied_batches"); !varied.is_null())
        m_facts.variedBatches = {varied.at(0), varied.at(1)};
    return reply;
}

PythonLaunch PythonSteps::launch(bool withGpu) const
{
    PythonLaunch launch = m_launch;
    // A script with its own train_step takes any GPU that it finds.
    if (!withGpu)
        launch.environment["CUDA_VISIBLE_DEVICES"] = "";
    // Keeps the profiler's messages out of the log.
    launch.environment["KINETO_LOG_LEVEL"] = "6";
    return launch;
}

} // namespace tensorbench::models
