// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/python/python_sizer.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/memory/allocator/cuda_rules.h"
#include "core/memory/trace/depth.h"
#include "core/model/python/description.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

namespace tensorbench::models {

using namespace memory;

namespace {

/// Whether the LoRA treats some layers of the stack differently from others.
bool picksLayers(const Settings& settings, const Json& config)
{
    const Json adapter = config.value("adapter", Json::object()).value("config", Json::object());
    const auto hasNumber = [](const std::string& name) {
        return name.find('.') != std::string::npos && name.find_first_of("0123456789") != std::string::npos;
    };
    const auto isSet = [&](const char* key) { return !adapter.value(key, Json()).empty(); };
    constexpr std::array keys{"layers_to_transform", "rank_pattern", "exclude_modules", "layer_replication"};
    return std::ranges::any_of(settings.loraTargets, hasNumber) || std::ranges::any_of(keys, isSet) ||
           hasNumber(adapter.value("target_modules", Json()).dump()) ||
           hasNumber(adapter.value("modules_to_save", Json()).dump());
}

class PythonSizer final : public Sizer {
public:
    PythonSizer(const ModelSource& source, const ModelOptions& options);

    const Traits& traits() const override { return m_model.traits; }
    Trace dryRun(const Settings& settings, std::int64_t batch, const Target& target) override;
    Trial measure(const Settings& settings, std::int64_t batch, const Target& target,
                  const std::vector<std::int64_t>& tokens) override;
    StepFacts stepFacts() const override { return m_facts; }

private:
    void learnFacts(const Json& description);
    /// The process that serves all dry runs. It starts on first use.
    PythonProcess& tracer();
    Json configFor(const Settings& settings) const;
    Json traceRequest(const Settings& settings, std::int64_t batch, const Target& target) const;
    /// The engine may answer `upcoming` at the same time, and keep the answer for when it is asked.
    Trace trace(Json request, Json upcoming = {});
    Json run(PythonProcess& process, const std::string& method, Json request, Json upcoming = {});
    PythonLaunch launch(bool withGpu) const;

    ModelOptions m_options;
    PythonLaunch m_launch;
    PythonDescription m_model;
    std::optional<Repetition> m_repetition;
    std::int64_t m_fewestLayers = 0; ///< That stand for all of the repetition's.
    std::string m_cutFault;          ///< Why repeating layers cannot be left out, until that is logged.
    std::optional<PythonProcess> m_tracer, m_runner;
    StepFacts m_facts;
    std::int64_t m_surveyedBatch = 0; ///< The largest size whose batches were surveyed.
};

PythonSizer::PythonSizer(const ModelSource& source, const ModelOptions& options)
    : m_options(options), m_launch(launchFor(source, options))
{
    if (options.script) {
        m_model = describeScript(source, options, m_launch);
        m_facts.task.clear();
    } else {
        m_model = describeLibraryModel(source, options, m_launch, tracer());
        learnFacts(m_model.reply);
    }
}

Json PythonSizer::configFor(const Settings& settings) const
{
    Json config = m_model.config;
    config["seq"] = settings.seq;
    config["grad_checkpoint"] = settings.checkpointing;
    applyOverrides(config, m_options.lastOverrides);
    return config;
}

void PythonSizer::learnFacts(const Json& description)
{
    m_facts.task = description.at("task");
    m_facts.imageSize = description.value("image_size", 0);
    m_facts.audioFrames = description.value("audio_frames", 0);
    m_facts.mostTokens = description.value("most_tokens", 0);
    m_facts.hasFusedExperts = description.value("has_fused_experts", false);
    m_facts.samplesAreTokens = m_facts.imageSize == 0 && m_facts.audioFrames == 0;
    if (const Json found = description.value("repetition", Json()); found.contains("fault")) {
        m_cutFault = found.at("fault");
    } else if (!found.is_null()) {
        m_repetition = {found.at("stack"), found.at("layers"), found.at("period")};
        m_fewestLayers = found.at("fewest");
    }
}

PythonProcess& PythonSizer::tracer()
{
    if (!m_tracer) {
        m_tracer.emplace(launch(false));
        if (m_launch.script)
            m_tracer->call("memory.load", {{"ranks", m_options.ranks}});
    }
    return *m_tracer;
}

Trace PythonSizer::dryRun(const Settings& settings, std::int64_t batch, const Target& target)
{
    if (const std::string fault = std::exchange(m_cutFault, {}); !fault.empty())
        m_launch.context.log(
            fmt::format("The model cannot be cut to fewer layers ({}), so all are traced.", fault));
    const Json whole = traceRequest(settings, batch, target);
    const auto cutTo = [&](std::int64_t depth) {
        Json request = whole;
        request["config"]["depth"] = depth;
        return request;
    };
    if (m_repetition && !picksLayers(settings, whole.at("config"))) {
        const std::int64_t period = m_repetition->period;
        // The layers next to the first and the last can differ too, so a second try has one period more.
        Trace shallow = trace(cutTo(m_fewestLayers), cutTo(m_fewestLayers + period));
        for (const std::int64_t depth : {m_fewestLayers, m_fewestLayers + period}) {
            Trace deeper = trace(cutTo(depth + period));
            if (std::optional<Trace> deepened = deepen(shallow, deeper, depth, *m_repetition)) {
                m_fewestLayers = depth;
                return std::move(*deepened);
            }
            shallow = std::move(deeper);
        }
        m_launch.context.log("The layers do not allocate alike, so all are traced.");
        m_repetition.reset();
    }
    return trace(whole);
}

Json PythonSizer::traceRequest(const Settings& settings, std::int64_t batch, const Target& target) const
{
    Json request = trialRequest(settings, batch, target);
    request["config"] = configFor(settings);
    // The request is the key of the engine's cache, so it leaves out what only tells cards apart.
    request.erase("limit");
    request["device"] = target.isGpu() ? "cuda" : "cpu";
    request["capability"] = lowestAlikeCapability(target.capability);
    return request;
}

Trace PythonSizer::trace(Json request, Json upcoming)
{
    // Outside the try: a file that does not even load is at fault, and not merely untraceable.
    PythonProcess& process = tracer();
    try {
        const Json reply = run(process, "memory.dry_run", std::move(request), std::move(upcoming));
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

Trial PythonSizer::measure(const Settings& settings, std::int64_t batch, const Target& target,
                           const std::vector<std::int64_t>& tokens)
{
    if (m_tracer)
        m_tracer->doNotKeep(); // Real trials may need its memory.
    m_tracer.reset();
    // On a CPU the process forks for each trial. CUDA does not survive a fork, so there each gets a new one.
    if (!m_runner || target.isGpu()) {
        PythonLaunch runner = launch(target.isGpu());
        runner.staysWarm = false;
        if (settings.expandableSegments)
            runner.environment["PYTORCH_CUDA_ALLOC_CONF"] = allocatorConfig(settings);
        m_runner.emplace(std::move(runner));
    }
    Json request = trialRequest(settings, batch, target);
    request["config"] = configFor(settings);
    request["tokens"] = tokens;
    // A step may run past the limit, which tells its true need, but never past what is free.
    request["free_bytes"] = target.freeBytes;
    const KillWatch kills;
    try {
        const Json reply = run(*m_runner, "memory.measure", std::move(request));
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

Json PythonSizer::run(PythonProcess& process, const std::string& method, Json request, Json upcoming)
{
    request["seed"] = m_options.seed;
    // Drawing many batches takes time. It is repeated where their shapes vary, or at a much larger size,
    // whose batches hold more samples.
    const std::int64_t batch = request.at("batch");
    const bool surveys = m_launch.script && (batch > 4 * m_surveyedBatch || m_facts.variedBatches);
    request["survey"] = surveys;
    Json arguments{{"request", std::move(request)}};
    if (!upcoming.is_null()) {
        upcoming.update({{"seed", m_options.seed}, {"survey", surveys}});
        arguments["upcoming"] = {{"request", std::move(upcoming)}};
    }
    Json reply = process.call(method, arguments);
    if (reply.contains("largest_batch"))
        throw BatchStopsGrowing(reply.at("largest_batch").get<std::int64_t>());
    if (reply.contains("refusal"))
        throw UnfitRecipe(fmt::format("{}: {}", m_launch.subject, reply.at("refusal").get<std::string>()));
    if (!reply.contains("defines") || !m_launch.script)
        return reply;
    if (surveys)
        m_surveyedBatch = std::max(m_surveyedBatch, batch);
    const std::vector<std::string> defined = reply.at("defines");
    const auto defines = [&](const char* name) { return std::ranges::count(defined, name) > 0; };
    m_facts.ownRanks = reply.at("own_ranks");
    if (const std::string fault = reply.at("survey_fault"); !fault.empty())
        m_facts.surveyFault = fault;
    m_facts.samplesAreTokens = !defines("make_batch");
    m_facts.ownStep = defines("train_step");
    m_facts.ownOptimizer = m_facts.ownStep || defines("make_optimizer");
    reply.at("idle_optimizers").get_to(m_facts.idleOptimizers);
    if (const Json& varied = reply.at("varied_batches"); !varied.is_null())
        m_facts.variedBatches = {varied.at(0), varied.at(1)};
    return reply;
}

PythonLaunch PythonSizer::launch(bool withGpu) const
{
    PythonLaunch launch = m_launch;
    // A script with its own train_step takes any GPU that it finds.
    if (!withGpu)
        launch.environment["CUDA_VISIBLE_DEVICES"] = "";
    // Keeps the profiler's messages out of the log.
    launch.environment["KINETO_LOG_LEVEL"] = "6";
    return launch;
}

} // namespace

std::unique_ptr<Sizer> openPythonSizer(const ModelSource& source, const ModelOptions& options)
{
    return std::make_unique<PythonSizer>(source, options);
}

} // namespace tensorbench::models
