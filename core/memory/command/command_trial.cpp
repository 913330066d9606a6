// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/command/command_trial.h"

#include "core/base/child_process.h"
#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/base/json_text.h"
#include "core/base/stopwatch.h"
#include "core/base/temporary_folder.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <map>

namespace tensorbench::memory {
namespace {

bool mentionsAny(std::string_view text, std::initializer_list<std::string_view> signs)
{
    const std::string lower = lowerCase(text);
    return std::ranges::any_of(signs, [&](auto sign) { return lower.find(sign) != std::string::npos; });
}

bool tellsOfLackOfMemory(std::string_view text)
{
    return mentionsAny(text, {"out of memory", "memoryerror", "can't allocate memory",
                              "cannot allocate memory", "bad_alloc", "_alloc_failed", "_allocation_failed"});
}

ChildProcess::Options supervisorOptions(const TrainingCommand& command, std::int64_t batch,
                                        const std::filesystem::path& events)
{
    const std::string hook = pythonPackagesFolder() / "trial_hook";
    const Json request{{"events", events},
                       {"gpu", command.onGpu},
                       {"steps", command.steps},
                       {"limit", command.limit.value_or(0)},
                       {"free_bytes", cpuTarget(std::nullopt).freeBytes}};
    const auto ownPath = environmentVariable("PYTHONPATH");
    std::map<std::string, std::string> environment{
        {"TENSORBENCH_TRIAL", jsonText(request)},
        {"TENSORBENCH_HOOK", hook},
        {"PYTHONPATH", ownPath ? hook + ":" + *ownPath : hook},
        {"PYTHONUNBUFFERED", "1"},
        {"WANDB_MODE", environmentVariable("WANDB_MODE").value_or("disabled")}};
    if (!command.onGpu)
        environment["CUDA_VISIBLE_DEVICES"] = "";
    if (command.threads)
        environment["OMP_NUM_THREADS"] = std::to_string(*command.threads);
    // The hook must stay first in a PYTHONPATH that the command sets.
    const std::string line = replaceAll(replaceAll(command.line, "{batch}", std::to_string(batch)),
                                        "PYTHONPATH=", "PYTHONPATH=${TENSORBENCH_HOOK}:");
    return {.command = {builtInPluginsFolder() / "batch/batch-supervisor", line},
            .environment = environment,
            .ownGroup = true};
}

class CommandRun {
public:
    CommandRun(const TrainingCommand& command, std::int64_t batch)
        : m_command(command), m_batch(batch), m_supervisor(supervisorOptions(command, batch, eventsFile()))
    {
    }
    CommandRun(const CommandRun&) = delete;
    CommandRun& operator=(const CommandRun&) = delete;

    /// The supervisor must not be killed before it has ended the program's processes.
    ~CommandRun()
    {
        m_supervisor.closeInput();
        m_supervisor.wait();
    }

    CommandTrial result()
    {
        const Stopwatch stopwatch;
        while (!m_supervisor.outputEnded()) {
            m_command.throwIfStopped();
            if (const auto line = m_supervisor.readLine(std::chrono::milliseconds(20)))
                keepOutput(line->text);
            readEvents();
            if (m_lacksMemory)
                return outOfMemory();
            if (m_halted > 0 && m_halted == m_results.size())
                return measured();
            if (stopwatch.seconds() > m_command.mostSeconds)
                failForTime();
        }
        const ExitStatus status = m_supervisor.wait();
        readEvents();
        return afterExit(status);
    }

private:
    std::filesystem::path eventsFile() const { return m_folder.path() / "events"; }

    void keepOutput(const std::string& line)
    {
        constexpr std::size_t mostLines = 200;
        // A program may catch this error, and go on with a smaller batch or the next one.
        m_lacksMemory |= mentionsAny(line, {"cuda out of memory. tried to", "outofmemoryerror:"});
        if (!trimmed(line).empty())
            m_output.push_back(shortened(printable(line), 400));
        if (m_output.size() > mostLines)
            m_output.erase(m_output.begin());
    }

    std::string lastOutput() const
    {
        const auto shown = std::min<std::ptrdiff_t>(std::ssize(m_output), 12);
        if (shown == 0)
            return "";
        return fmt::format(" Its last output:\n{}", fmt::join(m_output.end() - shown, m_output.end(), "\n"));
    }

    void readEvents()
    {
        std::ifstream file(eventsFile());
        file.seekg(m_readBytes);
        for (std::string line; std::getline(file, line) && !file.eof(); m_readBytes = file.tellg())
            if (const std::optional<Json> event = parseJson(line))
                noteEvent(*event);
    }

    void noteEvent(const Json& event)
    {
        const std::string kind = event.at("event");
        m_hasHook = true;
        if (kind == "stepped" || kind == "ended" || kind == "done") {
            m_results[event.at("pid")] = event;
            m_halted += kind == "done";
        } else if (kind == "error") {
            const std::string text = event.at("text");
            m_lacksMemory |= tellsOfLackOfMemory(text);
            if (m_firstError.empty())
                m_firstError = shortened(printable(text), 400);
        } else if (kind == "never_steps") {
            runFailed(
                "The command ran {} backward passes without the step() of a torch.optim.Optimizer, so it "
                "cannot be stopped after a few steps. Describe the step with --script instead.",
                event.at("passes").get<int>());
        } else if (kind == "old_torch") {
            badInput("--command needs PyTorch 2.0 or later, and the program has {}.",
                     bareText(event.at("version")));
        }
    }

    std::string whyUnseen() const
    {
        return m_hasHook
                   ? ""
                   : " No Python process of it loaded Tensorbench's hook: it must run on this machine, "
                     "outside a container, without -I, -E or -S, and keep the PYTHONPATH that it is given.";
    }

    [[noreturn]] void failForTime() const
    {
        runFailed("At batch {}, the command did not take {} optimizer steps in {}. If it needs longer, raise "
                  "--trial-seconds.{}{}",
                  m_batch, m_command.steps, formatSeconds(m_command.mostSeconds), whyUnseen(), lastOutput());
    }

    CommandTrial outOfMemory() const { return {.trial = {.batch = m_batch, .failure = "out of memory"}}; }

    CommandTrial afterExit(const ExitStatus& status) const
    {
        const auto hasFigures = [](const auto& result) { return result.second.contains("steps"); };
        const bool hasStepped = !m_results.empty();
        const bool succeeded = status.succeeded() && m_firstError.empty();
        const std::string output = fmt::format("{}", fmt::join(m_output, "\n"));
        if (!m_lacksMemory && succeeded && hasStepped && std::ranges::all_of(m_results, hasFigures))
            return measured();
        // The output counts only where no uncaught error names another cause. A launcher's error names none.
        const bool isCauseOpen = m_firstError.empty() ||
                                 mentionsAny(m_firstError, {"childfailed", "calledprocess", "processexited"});
        if (m_lacksMemory || (isCauseOpen && tellsOfLackOfMemory(output)))
            return outOfMemory();
        if (status.code == 128 + SIGKILL || mentionsAny(output, {"sigkill", "by signal: killed"}))
            return {.trial = m_kills.killedTrial(m_batch, {.device = m_command.onGpu ? "cuda" : "cpu"})};
        if (succeeded && !hasStepped)
            throw CommandDidNotStep(fmt::format(
                "At batch {}, the command ended without the step() of a torch.optim.Optimizer.{}{}", m_batch,
                whyUnseen(), lastOutput()));
        throw CommandFailed(
            fmt::format("At batch {}, the command failed with {}, and not for lack of memory.{}", m_batch,
                        m_firstError.empty() ? status.describe() : m_firstError, lastOutput()));
    }

    /// Processes share the CPU's memory, so their peaks add up. Each has a GPU of its own, and the fullest
    /// counts.
    CommandTrial measured() const
    {
        CommandTrial result{.trial = {.batch = m_batch}, .processes = std::ssize(m_results)};
        Usage& usage = result.trial.usage.emplace();
        Target& target = result.target.emplace(cpuTarget(m_command.limit));
        for (const auto& [pid, figures] : m_results) {
            if (figures.contains("unused_gpu"))
                badInput("The command trains without the GPU. Give --device cpu to size it for this CPU.");
            const std::int64_t peak = figures.at("peak_bytes");
            if (!m_command.onGpu) {
                usage.reserved = usage.allocated += peak;
            } else if (figures.at("reserved_bytes") > usage.reserved) {
                usage = {peak, figures.at("reserved_bytes")};
                const std::int64_t usable = figures.at("usable_bytes");
                target = {.name = figures.at("card"),
                          .device = "cuda",
                          .limit = std::min(m_command.limit.value_or(usable), usable),
                          .contextBytes = figures.at("context_bytes")};
            }
        }
        // Without a limit of the user's, steps that ran on a GPU have fitted.
        result.trial.fits = (m_command.onGpu && !m_command.limit) || usage.fits(target);
        const Json& first = m_results.begin()->second;
        result.steps = first.at("steps");
        result.idleOptimizers = first.at("idle_optimizers");
        if (first.contains("seconds_per_step"))
            result.trial.secondsPerStep = first.at("seconds_per_step").get<double>();
        if (first.contains("batches_per_step"))
            result.batchesPerStep = first.at("batches_per_step").get<std::int64_t>();
        return result;
    }

    const TrainingCommand& m_command;
    std::int64_t m_batch;
    TemporaryFolder m_folder;
    KillWatch m_kills;
    ChildProcess m_supervisor;
    std::streamoff m_readBytes = 0;
    std::vector<std::string> m_output;
    std::map<int, Json> m_results; ///< The last event of each process that has stepped.
    std::size_t m_halted = 0;
    std::string m_firstError;
    bool m_hasHook = false;
    bool m_lacksMemory = false;
};

} // namespace

CommandTrial runCommandTrial(const TrainingCommand& command, std::int64_t batch)
{
    return CommandRun(command, batch).result();
}

} // namespace tensorbench::memory
