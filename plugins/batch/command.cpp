// SPDX-License-Identifier: GPL-3.0-or-later
// batch --command: a search by real trials of the user's own training program. It needs no LibTorch.

#include "core/base/errors.h"
#include "core/base/gpu_choice.h"
#include "core/base/optional_json.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/memory/command/command_trial.h"
#include "core/memory/search/advice.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace tensorbench::memory {
namespace {

bool trainsOnGpu(const Job& job)
{
    const std::string target = lowerCase(job.find<std::string>("target").value_or(""));
    if ((!target.empty() && target != "cpu") || job.find<std::string>("mode") == "predict")
        badInput(
            "--command runs real trials on this machine, so it takes neither --target nor --mode predict. "
            "Run it on the card, or give the model or its training config instead.");
    const std::string device = target.empty() ? lowerCase(job.get<std::string>("device")) : "cpu";
    if (device != "auto" && device != "cpu" && device != "cuda")
        badInput("With --command, --device is auto, cpu or cuda. To choose a card, start the command with "
                 "CUDA_VISIBLE_DEVICES=N.");
    const DeviceChoice choice = chooseGpu(DeviceRequest(device), std::nullopt);
    if (!choice.warning.empty())
        job.warn(choice.warning);
    return choice.gpu.has_value();
}

TrainingCommand commandOf(const Job& job)
{
    TrainingCommand command{.line = job.get<std::string>("command"),
                            .onGpu = trainsOnGpu(job),
                            .limit = job.find<std::int64_t>("memory_limit"),
                            .steps = job.get<std::int64_t>("trial_steps"),
                            .mostSeconds = job.get<double>("trial_seconds"),
                            .threads = job.find<int>("threads"),
                            .throwIfStopped = [&job] { job.throwIfStopped(); }};
    if (command.line.find("{batch}") == std::string::npos)
        badInput("--command has no {{batch}}. Write it where the program takes its batch size, as in "
                 "'python train.py --batch-size {{batch}}'.");
    if (job.has("model") || job.has("script"))
        badInput("--command builds its own model. Give it without a model or a --script.");
    if (!command.onGpu) {
        // The free memory changes between trials, and the limit must not.
        const Target cpu = cpuTarget(command.limit);
        if (cpu.limit > cpu.freeBytes)
            job.warn(fmt::format("--memory-limit {} is more than is free, so the limit is {}.",
                                 formatBytes(static_cast<double>(cpu.limit)),
                                 formatBytes(static_cast<double>(cpu.freeBytes))));
        command.limit = std::min(cpu.limit, cpu.freeBytes);
    }
    return command;
}

std::optional<double> samplesPerSecond(const CommandTrial& run)
{
    if (!run.trial.secondsPerStep || !run.batchesPerStep)
        return std::nullopt;
    return static_cast<double>(run.trial.batch * *run.batchesPerStep) / *run.trial.secondsPerStep;
}

class CommandStudy {
public:
    explicit CommandStudy(const Job& job)
        : m_job(job),
          m_command(commandOf(job)),
          m_sizes(job.find<std::vector<std::int64_t>>("batches").value_or(std::vector<std::int64_t>())),
          m_ceiling(m_sizes.empty() ? job.get<std::int64_t>("max_batch") : std::ranges::max(m_sizes)),
          m_target(m_command.onGpu
                       ? Target{.name = "GPU", .device = "cuda", .limit = m_command.limit.value_or(0)}
                       : cpuTarget(m_command.limit))
    {
    }

    void run()
    {
        startReport();
        const Fits fits = [&](std::int64_t batch) { return fitsOrStartsAtTwo(batch); };
        SearchResult result = m_sizes.empty() ? searchBatch(fits, m_ceiling, [&] { return guess(); })
                                              : tryBatches(fits, m_sizes);
        for (std::int64_t* batch : {&result.maxBatch, &result.firstFailure})
            *batch = *batch == 1 ? m_smallestBatch : *batch;
        conclude(result);
    }

private:
    /// Some programs cannot take a single sample, as with BatchNorm.
    bool fitsOrStartsAtTwo(std::int64_t batch)
    {
        try {
            return fits(std::max(batch, m_smallestBatch));
        } catch (const CommandFailed& error) {
            if (batch > 1 || m_smallestBatch > 1 || m_ceiling == 1 ||
                dynamic_cast<const CommandDidNotStep*>(&error))
                throw;
            m_smallestBatch = 2;
            const bool twoFit = fits(2);
            m_job.warn("The command fails at batch 1, so the search starts at 2.");
            return twoFit;
        }
    }

    bool fits(std::int64_t batch)
    {
        if (!m_runs.contains(batch)) {
            m_job.progress(-1, fmt::format("Trial {}: batch {}", m_runs.size() + 1, batch));
            const CommandTrial run = trial(batch);
            m_target = run.target.value_or(m_target);
            showTrial(m_runs[batch] = run);
        }
        return m_runs.at(batch).trial.fits;
    }

    CommandTrial trial(std::int64_t batch)
    {
        try {
            return runCommandTrial(m_command, batch);
        } catch (const CommandDidNotStep&) {
            if (m_runs.empty())
                throw;
            m_steplessBatch = batch;
            return {.trial = {.batch = batch, .failure = "ended without a step"}};
        }
    }

    /// Where the line through the two largest measured peaks meets the limit.
    std::int64_t guess() const
    {
        std::vector<const Trial*> measured;
        for (const auto& [batch, run] : m_runs)
            if (run.trial.usage)
                measured.push_back(&run.trial);
        if (measured.size() < 2)
            return measured.empty() ? 1 : 4;
        const Trial& last = *measured.back();
        const Trial& before = *measured[measured.size() - 2];
        const double slope = static_cast<double>(last.usage->allocated - before.usage->allocated) /
                             static_cast<double>(last.batch - before.batch);
        const auto room = static_cast<double>(m_target.tensorLimit() - last.usage->reserved);
        // Small batches often peak in the optimizer, where the slope says little.
        const auto longestLeap = static_cast<double>(15 * last.batch);
        return last.batch + std::llround(std::floor(std::min(room / std::max(slope, 1.0), longestLeap)));
    }

    void startReport() const
    {
        std::vector<Column> columns{{"batch", "", "Batch"},
                                    {"source", "", "Source"},
                                    {"fits", "", "Fits"},
                                    {"peak_bytes", "B", m_command.onGpu ? "Allocated" : "Peak"}};
        if (m_command.onGpu)
            columns.insert(columns.end(),
                           {{"reserved_bytes", "B", "Reserved"}, {"context_bytes", "B", "Context"}});
        columns.insert(columns.end(), {{"free_bytes", "B", "Free"},
                                       {"seconds_per_step", "s", "Step"},
                                       {"samples_per_second", "samples/s", "Samples"},
                                       {"note", "", "Note"}});
        m_job.table("trials", "Trials", columns);
        for (const auto& [id, title, column] :
             {std::tuple("peak", "Peak memory per batch size (measured)", "peak_bytes"),
              std::tuple("throughput", "Throughput per batch size (measured)", "samples_per_second")})
            m_job.chart({.id = id,
                         .kind = "scatter",
                         .title = title,
                         .table = "trials",
                         .x = "batch",
                         .y = {column}});
    }

    void showTrial(const CommandTrial& run) const
    {
        const Trial& trial = run.trial;
        const std::optional<Usage>& usage = trial.usage;
        std::vector<Json> cells{trial.batch, "measured", trial.fits, usage ? Json(usage->allocated) : Json()};
        if (m_command.onGpu)
            cells.insert(cells.end(), {usage ? Json(usage->reserved) : Json(), Json(m_target.contextBytes)});
        const std::int64_t free = usage ? m_target.tensorLimit() - usage->reserved : 0;
        cells.insert(cells.end(),
                     {trial.fits ? Json(std::max<std::int64_t>(free, 0)) : Json(),
                      orNull(trial.secondsPerStep), orNull(samplesPerSecond(run)), Json(trial.failure)});
        m_job.row("trials", std::move(cells));
    }

    std::string boundary(const SearchResult& result) const
    {
        std::string place = fmt::format("on {}{}", m_command.onGpu ? "the " : "", m_target.name);
        if (m_target.limit > 0)
            place = fmt::format("in {} {}", formatBytes(static_cast<double>(m_target.limit)), place);
        if (result.outcome == Outcome::NothingFits) {
            const std::optional<Usage>& usage = m_runs.at(result.firstFailure).trial.usage;
            return fmt::format(
                "{} fits {}: batch {} {}.", m_sizes.empty() ? "Nothing" : "None of the listed sizes", place,
                result.firstFailure,
                usage ? "needs " + formatBytes(static_cast<double>(usage->reserved + m_target.contextBytes))
                      : "runs out of memory");
        }
        const std::string fits = fmt::format("Batch {} fits {}", result.maxBatch, place);
        if (result.outcome == Outcome::CeilingReached)
            return fmt::format("{}; {}, so larger ones may too.", fits,
                               m_sizes.empty() ? "that is the ceiling (--max-batch)"
                                               : "it is the largest listed");
        if (result.firstFailure == m_steplessBatch)
            return fmt::format("{}; at {} the command ends without a step, as when it has too little data.",
                               fits, result.firstFailure);
        return fmt::format("{}, and {} does not.", fits, result.firstFailure);
    }

    std::string advice(const SearchResult& result, std::int64_t recommended) const
    {
        const auto globalBatch = m_job.find<std::int64_t>("global_batch");
        const std::int64_t processes = m_runs.at(result.maxBatch).processes;
        const std::string each = processes > 1 ? fmt::format(" in each of its {} processes", processes) : "";
        if (!globalBatch)
            return fmt::format(" Train with {}{}.", recommended, each);
        if (*globalBatch % processes != 0)
            badInput("--global-batch {} cannot be divided among the command's {} processes.", *globalBatch,
                     processes);
        const Accumulation plan =
            planAccumulation(*globalBatch / processes, result, recommended, nullptr, m_target).value();
        m_job.summary("micro_batch", plan.microBatch);
        m_job.summary("accumulation_steps", plan.steps);
        if (plan.steps > 1 && m_runs.at(result.maxBatch).batchesPerStep == 1)
            m_job.warn("The command did not accumulate, so gradients that stay between micro-batches are not "
                       "counted. Run it again with accumulation to confirm the micro-batch.");
        return fmt::format(" For a global batch of {}, train with {} × {}{}.", *globalBatch, plan.microBatch,
                           plan.steps, each);
    }

    void warnOfDoubts(const CommandTrial& largest) const
    {
        if (largest.steps < m_command.steps)
            m_job.warn(
                fmt::format("At batch {}, the command ended after {} of {} optimizer steps. Later steps "
                            "can need more memory, and its data may not have filled the batch.",
                            largest.trial.batch, largest.steps, m_command.steps));
        if (!largest.idleOptimizers.empty())
            m_job.warn(fmt::format("An optimizer never stepped ({}), so its state is not counted.",
                                   fmt::join(largest.idleOptimizers, ", ")));
        for (const auto& [batch, run] : m_runs) {
            if (2 * batch <= largest.trial.batch && run.trial.usage &&
                run.trial.usage->allocated >= largest.trial.usage->allocated) {
                m_job.warn(fmt::format("Batch {} takes no more memory than batch {}. Check that the program "
                                       "uses {{batch}}, and has enough data to fill it.",
                                       largest.trial.batch, batch));
                break;
            }
        }
    }

    void conclude(const SearchResult& result) const
    {
        const CommandTrial& run = m_runs.at(result.decidingBatch());
        const std::optional<Usage>& usage = run.trial.usage;
        const std::int64_t recommended = recommendedBatch(result, usage, m_target);
        m_job.environment("device", m_command.onGpu ? "cuda (" + m_target.name + ")" : "cpu");
        m_job.summary("outcome", outcomeName(result.outcome));
        m_job.summary("source", "measured");
        m_job.summary("measured_trials", m_runs.size());
        m_job.summary("limit_bytes", m_target.limit > 0 ? Json(m_target.limit) : Json());
        m_job.headline({"max_batch", "", "Maximum batch (measured)"}, result.maxBatch);
        m_job.headline({"recommended_batch", "", "Recommended batch"}, recommended);
        if (usage)
            m_job.headline({"peak_bytes", "B", m_command.onGpu ? "Allocated (measured)" : "Peak (measured)"},
                           usage->allocated);
        if (usage && m_command.onGpu) {
            m_job.headline({"reserved_bytes", "B", "Reserved (measured)"}, usage->reserved);
            m_job.summary("context_bytes", m_target.contextBytes);
        }
        if (result.outcome == Outcome::NothingFits) {
            m_job.answer(boundary(result));
            return;
        }
        if (const auto rate = samplesPerSecond(run))
            m_job.headline({"samples_per_second", "samples/s", "Measured throughput"}, *rate);
        warnOfDoubts(run);
        m_job.answer(
            fmt::format("{}{} This covers the command's first {} optimizer steps; longer samples or an "
                        "evaluation after them can need more.",
                        boundary(result), advice(result, recommended), run.steps));
    }

    const Job& m_job;
    TrainingCommand m_command;
    std::vector<std::int64_t> m_sizes;
    std::int64_t m_ceiling;
    Target m_target;
    std::map<std::int64_t, CommandTrial> m_runs;
    std::int64_t m_smallestBatch = 1;
    std::int64_t m_steplessBatch = 0;
};

void searchWithCommand(Job& job)
{
    CommandStudy(job).run();
}

} // namespace
} // namespace tensorbench::memory

TENSORBENCH_PLUGIN(tensorbench::memory::searchWithCommand)
