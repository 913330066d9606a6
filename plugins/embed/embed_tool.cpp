// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/embed/embed_tool.h"

#include "core/base/errors.h"
#include "core/base/gpus.h"
#include "core/base/json_text.h"
#include "core/base/machine.h"
#include "core/base/stopwatch.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/embedding/names.h"
#include "core/embedding/rivals/external.h"
#include "core/embedding/rivals/sample_file.h"
#include "plugins/embed/cache_report.h"
#include "plugins/embed/cautions.h"
#include "plugins/embed/read_training.h"
#include "plugins/embed/reporter.h"
#include "plugins/embed/shapes_report.h"
#include "plugins/embed/size_report.h"
#include "plugins/embed/training_run.h"

#include <set>

namespace tensorbench::embedding {
namespace {

std::uint64_t hostBytes(const Job& job)
{
    return std::min(availableMemoryBytes(), job.find<std::uint64_t>("memory_limit").value_or(UINT64_MAX));
}

std::optional<ExternalScript> externalScript(const Job& job, const std::optional<GpuWish>& gpu)
{
    if (!job.has("benchmark_path"))
        return std::nullopt;
    for (const char* flag : {"compare", "trace", "save_sample"}) {
        if (job.has(flag) && job.parameters().at(flag) != false)
            badInput(
                "--{} works with the built-in kernels only. Leave it out, or leave out --benchmark-path.",
                replaceAll(flag, "_", "-"));
    }
    if (gpu && gpu->index > 0)
        badInput("FBGEMM's script always takes the first GPU. Choose one with CUDA_VISIBLE_DEVICES, not "
                 "--device.");
    if (gpu && !gpu->isRequired && !machineGpus().cards.empty())
        job.warn(
            "With --device auto, FBGEMM's script runs on the CPU, as its GPU build is a separate package. "
            "Add --use-gpu if you have that build.");
    return ExternalScript{job.find<std::string>("python").value_or(defaultPython()),
                          job.get<std::string>("benchmark_path"), job.get<std::string>("benchmark_cmd"),
                          gpu && gpu->isRequired};
}

/// The command line that repeats this run, with every parameter given.
std::vector<std::string> nativeCommand(const Job& job)
{
    std::vector<std::string> command{"tensorbench", "embed"};
    for (const auto& [name, value] : job.parameters().items()) {
        if (value.is_null() || value == false || name == "dry_run" || name == "benchmark_cmd" ||
            ((name == "python" || name == "optimizer") && !job.get<bool>("train")))
            continue;
        command.push_back("--" + replaceAll(name, "_", "-"));
        // A JSON scalar iterates as a list of one value.
        for (const Json& item : value) {
            if (!item.is_boolean())
                command.push_back(bareText(item));
        }
    }
    return command;
}

void runDry(const Job& job, const Experiment& experiment, const std::optional<ExternalScript>& script)
{
    const std::vector<Configuration> configurations = experiment.configurations();
    job.print("Command to be executed:\n");
    if (script) {
        for (const Configuration& configuration : configurations)
            job.print(shellCommand(externalCommand(*script, experiment, configuration)) + "\n");
        if (!script->useGpu)
            job.print(fmt::format("It runs with {}=1, without which FBGEMM may use scalar code.\n",
                                  globalSymbolsVariable));
    } else {
        job.print(shellCommand(nativeCommand(job)) + "\n");
    }
    // Only a warning: the command may be meant for another machine.
    if (const auto refusal = experiment.whyTooLarge(hostBytes(job), "memory"))
        job.warn(*refusal);

    reportSizes(job, experiment);
    const Configuration& first = configurations.front();
    const std::int64_t bytes = experiment.layout(first.precision).bytes;
    job.headline({"table_bytes", "B", "Size of the tables"}, bytes);
    job.headline({"bytes_per_batch", "B", "Bytes per batch"}, std::llround(experiment.bytesPerBatch(first)));
    job.answer(fmt::format("The tables take {} in {}. Nothing has been run.",
                           formatBytes(static_cast<double>(bytes)), nameOf(first.precision)));
}

void reportScriptInstructionSet(const Job& job, const Experiment& experiment, const ExternalScript& script)
{
    const std::optional<std::string> set = externalInstructionSet(script, [&] { job.throwIfStopped(); });
    const auto fp8Count = std::ranges::count(experiment.precisions, WeightType::Fp8);
    job.environment("fbgemm_instruction_set", set && fp8Count == std::ssize(experiment.precisions)
                                                  ? std::string(scalarCode)
                                                  : set.value_or("unknown"));
    if (set == scalarCode)
        job.warn("This FBGEMM finds no vector instructions, so the script times its scalar code.");
    else if (set && fp8Count > 0)
        job.warn("FBGEMM has only scalar code for fp8 on a CPU.");
}

void runScript(const Job& job, const Experiment& experiment, const ExternalScript& script)
{
    if (!std::filesystem::is_regular_file(script.path))
        badInput("There is no script {}. Name FBGEMM's fbgemm_gpu/bench/tbe/tbe_inference_benchmark.py in "
                 "--benchmark-path, or leave that out to use the built-in kernels.",
                 script.path);
    const std::string device = script.useGpu ? "cuda" : "cpu";
    job.environment("device", device);
    Reporter reporter(job, experiment);
    reporter.begin(false);
    if (!script.useGpu)
        reportScriptInstructionSet(job, experiment, script);
    for (const Configuration& configuration : experiment.configurations()) {
        std::optional<ResultLine> average;
        const auto onLine = [&](const std::string& line) {
            reporter.printLine(line);
            const std::optional<ResultLine> result = parseResultLine(line);
            if (result && result->iteration)
                reporter.addRun(configuration, *result->iteration, result->seconds,
                                result->gigabytesPerSecond);
            else if (result)
                average = result;
        };
        job.progress(-1, "Running " + script.path);
        runExternal(script, experiment, configuration, onLine, [&] { job.throwIfStopped(); });
        if (average)
            reporter.addMeasurement({configuration, average->seconds, average->gigabytesPerSecond});
        else
            job.warn(
                fmt::format("{} printed no 'Average of all iterations' line, so its output is all there is.",
                            script.path));
    }
    if (!script.useGpu)
        job.warn("On a CPU, FBGEMM's script starts a new process for each run and times its page faults too. "
                 "For a "
                 "fair comparison, use --compare.");
    reporter.conclude(device + ", by FBGEMM's script");
}

class NativeRun {
public:
    NativeRun(const Job& job, const Experiment& experiment, const Platform& platform)
        : m_job(job),
          m_experiment(experiment),
          m_platform(platform),
          m_reporter(job, experiment),
          m_configurations(experiment.configurations()),
          m_heartbeat([&job] { job.throwIfStopped(); })
    {
    }

    void run()
    {
        m_job.environment("device", m_platform.device);
        m_job.estimate(roughSeconds());
        m_reporter.begin(true);
        if (!m_platform.deviceBytes)
            warnOfMisleadingTimes(m_job, m_experiment);
        std::optional<Tables> tables;
        for (const Configuration& configuration : m_configurations) {
            if (!tables || tables->layout().format.type != configuration.precision)
                fill(tables, configuration.precision);
            measure(*tables, configuration);
        }
        m_reporter.conclude(m_platform.device);
    }

private:
    /// Estimates the time to fill the tables, generate the requests and look them up.
    double roughSeconds() const
    {
        const double entrants = m_job.get<bool>("compare") ? 6 : 2;
        double seconds = 0;
        for (const WeightType precision : m_experiment.precisions)
            seconds += static_cast<double>(m_experiment.layout(precision).bytes) * 1e-9;
        for (const Configuration& configuration : m_configurations)
            seconds += (m_experiment.warmupRuns + m_experiment.testRuns + 3) *
                       m_experiment.batchesPerRun(configuration) *
                       (configuration.lookups() * (30e-9 + entrants * 5e-9) +
                        m_experiment.bytesPerBatch(configuration) * entrants * 1e-10);
        return seconds;
    }

    void fill(std::optional<Tables>& tables, WeightType precision)
    {
        Layout layout = m_experiment.layout(precision);
        const std::string size = formatBytes(static_cast<double>(layout.bytes));
        m_job.progress(-1, fmt::format("Filling {} of {} tables", size, nameOf(precision)));
        tables.reset();
        const Stopwatch clock;
        tables.emplace(std::move(layout), m_experiment.pageSize, m_experiment.seed, m_heartbeat);
        m_job.summary("fill_seconds", m_fillSeconds += clock.seconds());
        if (!m_platform.deviceBytes)
            m_job.environment("huge_page_fraction", tables->memory().hugeFraction());
    }

    void warnOnce(const std::string& warning)
    {
        if (m_warnings.insert(warning).second)
            m_job.warn(warning);
    }

    void measure(const Tables& tables, const Configuration& configuration)
    {
        const Problem problem{tables, m_experiment.pooling,
                              named<OutputType>(outputTypeNames, m_experiment.outputName).value(),
                              m_experiment.distribution.weighted};
        ThreadTeam team(configuration.threads);
        const Lineup lineup = m_platform.lineup(problem, team, m_spareBytes);
        for (const std::string& warning : lineup.warnings)
            warnOnce(warning);
        m_job.environment("embedding_kernel", lineup.entrants.front().name);
        if (const auto wanted = m_job.find<std::string>("kernel"); wanted && *wanted != "auto" &&
                                                                   *wanted != "portable" &&
                                                                   lineup.entrants.front().name == "portable")
            warnOnce(
                fmt::format("--kernel {} has no code for this case, so the portable kernel ran.", *wanted));

        const double bytes = m_experiment.bytesPerBatch(configuration);
        const auto onRun = [&](int run, double seconds) {
            m_reporter.printLine(
                fmt::format("Iteration {}: {}", run, m_experiment.resultLine(configuration, seconds)));
            m_reporter.addRun(configuration, run, seconds, gigabytesPerSecond(bytes, seconds));
        };
        const RaceRules rules{m_experiment.warmupRuns, m_experiment.testRuns,
                              m_experiment.batchesPerRun(configuration), m_experiment.seed,
                              !m_platform.deviceBytes};
        const RaceResult result = race(problem, team, lineup.entrants, m_experiment.requests(configuration),
                                       rules, onRun, m_heartbeat);

        const double seconds = result.standings.front().mean;
        m_reporter.printLine("Average of all iterations: " + m_experiment.resultLine(configuration, seconds));
        m_reporter.addMeasurement(
            {configuration, seconds, gigabytesPerSecond(bytes, seconds), result.standings,
             result.tableSeconds,
             m_platform.deviceBytes ? std::nullopt : std::optional(result.cacheLineBytes)});
        if (!result.hasEvenBatches)
            warnOnce(unevenBatchesWarning);
        if (m_experiment.trace &&
            std::abs(result.lookupsPerBatch - configuration.lookups()) > 0.1 * configuration.lookups())
            warnOnce(
                "The batches that were timed differ from the trace's mean by over 10% in their lookups, so "
                "the bandwidth is off by as much. Raise --iters to time more of the trace.");
        if (const auto path = m_job.find<std::string>("save_sample"))
            saveSample(*path, problem, result.lastBatch, result.lastOutput, m_heartbeat);
    }

    const Job& m_job;
    const Experiment& m_experiment;
    const Platform& m_platform;
    Reporter m_reporter;
    std::vector<Configuration> m_configurations;
    Heartbeat m_heartbeat;
    double m_spareBytes = static_cast<double>(hostBytes(m_job)) - m_experiment.memoryNeeded();
    double m_fillSeconds = 0;
    std::set<std::string> m_warnings;
};

void requireScriptSupport(const Experiment& experiment)
{
    if (std::ranges::count(experiment.precisions, WeightType::Bf16) > 0)
        badInput("FBGEMM's script fails on bf16 tables. Leave out --benchmark-path; --compare times FBGEMM's "
                 "kernels on them.");
    for (const Shape& shape : experiment.shapes) {
        if (const double size = shape.bagSize.value_or(1); size != std::floor(size))
            badInput("{}: a bag size is {}, and FBGEMM's script takes whole ones only. Give them in "
                     "--bag-size-list, or leave out --benchmark-path.",
                     experiment.origin, size);
    }
}

void requireNativeSupport(const Job& job, const Experiment& experiment)
{
    const auto outputType = named<OutputType>(outputTypeNames, experiment.outputName);
    if (!outputType)
        badInput(
            "The built-in kernels write fp32, fp16, bf16 or int8. For {} output, run FBGEMM's script with "
            "--benchmark-path.",
            experiment.outputName);
    if (outputType == OutputType::Int8 && experiment.rowAlignment == gpuRowAlignment)
        badInput("The built-in GPU kernel does not write int8. Run on the CPU, or run FBGEMM's script with "
                 "--benchmark-path.");
    if (outputType == OutputType::Int8 && experiment.pooling == Pooling::None &&
        experiment.precisions != std::vector{WeightType::Int8})
        badInput("With --pooling none, int8 output is a copy of the stored rows, as in FBGEMM. It needs "
                 "--weights-precision int8.");
    if (job.has("save_sample") && experiment.configurations().size() > 1)
        badInput("--save-sample saves one configuration. Give one batch size, bag size, precision and number "
                 "of threads.");
}

} // namespace

void runTool(const Job& job, const Platform& platform)
{
    const GivenShapes given = readShapes(job);
    Experiment experiment = readExperiment(job, given);
    const std::optional<TrainingPlan> training = readTraining(job, experiment);
    const std::optional<GpuWish> gpu = gpuWish(job);
    const std::optional<ExternalScript> script = externalScript(job, gpu);
    if (platform.deviceBytes || (gpu && gpu->isRequired)) {
        experiment.rowAlignment = gpuRowAlignment;
        if (experiment.threadCounts != std::vector{1})
            job.warn("--threads has no effect on a GPU.");
        experiment.threadCounts = {1};
    }
    if (script)
        requireScriptSupport(experiment);
    else
        requireNativeSupport(job, experiment);
    if (job.get<bool>("dry_run")) {
        runDry(job, experiment, script);
        reportCaching(job, experiment);
        reportShapes(job, given.shapes);
        return;
    }

    // FBGEMM's script makes a GPU's tables on the GPU, whose size is not known here.
    auto refusal = script && script->useGpu ? std::nullopt : experiment.whyTooLarge(hostBytes(job), "memory");
    if (platform.deviceBytes && (!refusal || *platform.deviceBytes < hostBytes(job)))
        refusal = experiment.whyTooLarge(*platform.deviceBytes, "the GPU's memory");
    if (refusal)
        throw BadInput(*refusal);
    if (script)
        runScript(job, experiment, *script);
    else if (training)
        runTraining(job, experiment, *training);
    else
        NativeRun(job, experiment, platform).run();
    reportCaching(job, experiment);
    reportShapes(job, given.shapes);
}

} // namespace tensorbench::embedding
