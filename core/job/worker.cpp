// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/job/worker.h"

#include "core/base/atomic_output.h"
#include "core/base/child_process.h"
#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/base/stopwatch.h"
#include "core/base/text.h"
#include "core/job/attachments.h"
#include "core/job/input_watch.h"
#include "core/job/outputs.h"
#include "core/job/parameters.h"
#include "core/job/protocol.h"
#include "core/job/targets.h"
#include "core/report/report.h"

#include <fmt/ranges.h>

#include <fmt/chrono.h>

#include <csignal>
#include <deque>

namespace tensorbench {
namespace {

using namespace std::chrono_literals;

/// Passes a job's events on, but of a long log only the start and the end.
class BoundedLog {
public:
    explicit BoundedLog(const EventSink& sink) : m_sink(sink) {}

    void operator()(const Json& event)
    {
        constexpr std::size_t firstLines = 10'000;
        constexpr std::size_t firstBytes = 1'000'000;
        constexpr std::size_t lastLines = 200;
        if (event.at("event") != "log")
            return m_sink(event);
        std::string line = shortened(event.at("text").get_ref<const std::string&>(), 4000);
        m_bytes += line.size();
        if (++m_lines <= firstLines && m_bytes <= firstBytes)
            return send(line);
        if (m_tail.empty())
            send(fmt::format("The log is long, so only its last {} lines will follow.", lastLines));
        m_tail.push_back(std::move(line));
        if (m_tail.size() > lastLines) {
            m_tail.pop_front();
            ++m_dropped;
        }
    }

    void flush() const
    {
        if (m_dropped > 0)
            send(fmt::format("[{} lines are left out]", m_dropped));
        for (const std::string& line : m_tail)
            send(line);
    }

private:
    void send(const std::string& line) const { m_sink({{"event", "log"}, {"text", line}}); }

    const EventSink& m_sink;
    std::size_t m_lines = 0;
    std::size_t m_bytes = 0;
    std::size_t m_dropped = 0;
    std::deque<std::string> m_tail;
};

/// One job's exchange with the child.
class Conversation {
public:
    Conversation(ChildProcess& child, const JobRequest& request, const Json& context, const EventSink& sink)
        : m_child(child), m_request(request), m_context(context), m_sink(sink)
    {
    }

    /// Returns the "finished" event, or null when the child was stopped without one.
    Json run(bool isWarm, const std::stop_token& stop)
    {
        if (isWarm)
            sendJob();
        std::optional<std::chrono::steady_clock::time_point> deadline;
        while (!m_child.outputEnded()) {
            if (stop.stop_requested() && !deadline) {
                m_child.send(protocol::line({{"message", "cancel"}}));
                deadline = std::chrono::steady_clock::now() + protocol::gracePeriod + 50ms;
            }
            if (deadline && (!m_jobSent || std::chrono::steady_clock::now() > *deadline))
                return nullptr;
            if (const auto line = m_child.readLine(20ms)) {
                if (Json finished = receive(*line); !finished.is_null())
                    return finished;
            }
        }
        if (deadline)
            return nullptr;
        explainEarlyEnd();
    }

private:
    void log(const std::string& text) const { m_sink({{"event", "log"}, {"text", text}}); }

    void sendJob()
    {
        Json message{{"message", "run"}, {"tool", m_request.tool}, {"parameters", m_request.parameters}};
        if (!m_context.empty())
            message["context"] = m_context;
        if (!m_request.target.empty()) {
            PackedInputs inputs = packInputs(requireTool(m_request.tool), m_request.parameters);
            for (const std::string& note : inputs.notes)
                log(note);
            message["attachments"] = std::move(inputs.attachments);
        }
        m_child.send(protocol::line(message));
        m_jobSent = true;
    }

    void greet(const Json& hello)
    {
        const std::string theirs = hello.value("version", "unknown");
        if (hello.value("protocol", 0) != protocol::version) {
            badInput(
                "The target '{}' has Tensorbench {}, which cannot work with this one, {}. Install the same "
                "release on both.",
                m_request.target, theirs, programVersion());
        }
        if (theirs != programVersion()) {
            m_sink({{"event", "warning"},
                    {"text", fmt::format("The target has Tensorbench {}, and this is {}.", theirs,
                                         programVersion())}});
        }
        sendJob();
    }

    Json receive(const ChildProcess::Line& line)
    {
        Json event = line.fromStandardError ? Json() : protocol::parseEvent(line.text);
        const bool isEvent = !event.is_null();
        if (isEvent && !m_jobSent && event["event"] == "hello") {
            greet(event);
        } else if (!isEvent || !m_jobSent) {
            if (!trimmed(line.text).empty())
                remember(line.text);
        } else {
            check(event);
            if (event["event"] == "finished")
                return event;
            m_sink(event);
        }
        return nullptr;
    }

    void remember(const std::string& text)
    {
        constexpr std::size_t linesKept = 3;
        log(text);
        m_lastWords.push_back(shortened(trimmed(text), 2000));
        if (m_lastWords.size() > linesKept)
            m_lastWords.pop_front();
    }

    void check(const Json& event)
    {
        try {
            m_outline.apply(event);
        } catch (const std::exception& error) {
            runFailed("The tool sent a faulty event: {}.", plainMessage(error));
        }
        m_outline.log.clear();
        m_outline.warnings.clear();
        m_outline.text.clear();
        for (Table& table : m_outline.tables)
            table.rows.clear();
    }

    [[noreturn]] void explainEarlyEnd()
    {
        const ExitStatus status = m_child.wait();
        const std::string said =
            fmt::format("{}{}", m_lastWords.empty() ? "" : "\n", fmt::join(m_lastWords, "\n"));
        if (!m_request.target.empty() && !m_jobSent) {
            runFailed(
                "Tensorbench did not start on '{}'. Check that you can log in there without a prompt, and "
                "that 'program' in {} names it.{}",
                m_request.target, targetsFile().string(), said);
        }
        if (!m_request.target.empty())
            runFailed(
                "The connection to '{}' was lost, or the job was ended there. Results so far are kept.{}",
                m_request.target, said);
        const char* cause = status.signal == SIGKILL ? " The system may have run out of memory."
                            : status.signal == SIGBUS
                                ? " An input file may have been cut short while it was open."
                                : "";
        runFailed("The engine ended with {}.{} Results so far are kept.{}", status.describe(), cause, said);
    }

    ChildProcess& m_child;
    const JobRequest& m_request;
    const Json& m_context;
    const EventSink& m_sink;
    bool m_jobSent = false;
    std::deque<std::string> m_lastWords;
    Report m_outline; ///< Has the tables without their rows, to check events against.
};

void reportChanges(const InputWatch& inputs, Json& finished, const EventSink& sink)
{
    const bool hasFailed = finished["status"] == "failed" || finished["status"] == "bad_input";
    const auto change = inputs.describeChange();
    if (change && hasFailed)
        finished["error"] = fmt::format("{} Run this again once the file is whole.\n{}", *change,
                                        finished.value("error", ""));
    else if (change)
        sink({{"event", "warning"}, {"text", *change + " The result may not describe it as it is now."}});
}

/// A job that submits tasks to Slurm runs outside it, and learns from `context` how to start them.
std::vector<std::string> commandFor(const JobRequest& request, Json& context)
{
    if (request.target.empty())
        return {programFolder() / "tensorbench", "worker"};
    const Target target = requireTarget(request.target);
    const auto startsTasks = [&](const Parameter& parameter) {
        return parameter.startsTasks && isSet(request.parameters, parameter.name);
    };
    if (!target.usesSlurm || std::ranges::none_of(requireTool(request.tool).parameters, startsTasks))
        return target.workerCommand();
    context["cluster"] = {{"name", target.name}, {"command", target.taskCommand()}};
    return target.coordinatorCommand();
}

} // namespace

Worker::Worker() = default;

Worker::Worker(std::vector<std::string> command) : m_command(std::move(command)), m_isTask(true) {}

Worker::~Worker()
{
    dismissChild();
}

void Worker::dismissChild()
{
    // ssh and srun need a moment to end their side; killing them at once would strand it.
    if (m_child && !m_target.empty()) {
        m_child->closeInput();
        for (const Stopwatch waiting; waiting.seconds() < 0.8 && !m_child->outputEnded();)
            m_child->readLine(20ms);
    }
    m_child.reset();
}

void Worker::run(const JobRequest& request, const EventSink& sink, const std::stop_token& stop, Json context)
{
    const Stopwatch stopwatch;
    sink({{"event", "started"},
          {"tool", request.tool},
          {"parameters", request.parameters},
          {"started", fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))}});
    if (!request.target.empty())
        sink({{"event", "environment"}, {"key", "target"}, {"value", request.target}});
    for (const std::string& warning : request.warnings)
        sink({{"event", "warning"}, {"text", warning}});

    Json finished;
    InputWatch inputs;
    std::vector<OutputFile> outputs;
    BoundedLog log(sink);
    try {
        if (request.target.empty()) {
            const Manifest tool = requireTool(request.tool);
            inputs = InputWatch(tool, request.parameters);
            outputs = outputsOf(tool, request.parameters);
        }
        while (m_child && m_child->readLine(0ms)) {
        }
        const std::vector<std::string> command = m_isTask ? m_command : commandFor(request, context);
        if (m_isTask && m_child && m_child->outputEnded())
            runFailed("The task was ended while it waited for work.");
        if (m_child && (m_target != request.target || m_command != command || m_child->outputEnded()))
            dismissChild();
        const bool isWarm = m_child != nullptr;
        m_target = request.target;
        m_command = command;
        if (!isWarm)
            m_child = std::make_unique<ChildProcess>(ChildProcess::Options{command, {}, true});
        finished = Conversation(*m_child, request, context, std::ref(log)).run(isWarm, stop);
        if (finished.is_null())
            throw Cancelled();
    } catch (const std::exception& error) {
        const pid_t killed = m_child ? m_child->pid() : 0;
        dismissChild();
        for (const OutputFile& output : outputs)
            removePartialOutput(output.path, killed);
        if (dynamic_cast<const Cancelled*>(&error))
            finished = protocol::finishedEvent("cancelled", "");
        else
            finished = protocol::finishedEvent(dynamic_cast<const BadInput*>(&error) ? "bad_input" : "failed",
                                               error.what());
    }
    log.flush();
    reportChanges(inputs, finished, sink);
    finished["seconds"] = stopwatch.seconds();
    sink(finished);
}

} // namespace tensorbench
