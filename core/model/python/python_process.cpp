// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/python/python_process.h"

#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/base/json_text.h"

#include <fmt/ranges.h>

#include <csignal>
#include <limits>

namespace tensorbench::models {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::size_t linesKeptForDeath = 30;
/// Tells a reply from whatever a wrapper or a site hook prints before the engine takes over the stream.
constexpr std::string_view replyMark = "tensorbench-reply ";

ChildProcess::Options launchOptions(const PythonLaunch& launch)
{
    // -u: prints reach the log as they happen. -B: no __pycache__ appears in the user's project.
    ChildProcess::Options options{
        .command = {launch.interpreter, "-u", "-B", (pythonPackagesFolder() / "run_engine.py").string()},
        .environment = launch.environment,
        .ownGroup = true};
    options.command.push_back(launch.script ? fs::absolute(*launch.script).string() : launch.library);
    return options;
}

} // namespace

PythonProcess::PythonProcess(PythonLaunch launch) : m_launch(std::move(launch))
{
    ChildProcess::Options options = launchOptions(m_launch);
    if (std::unique_ptr<Running> warm = m_launch.staysWarm ? std::move(warmProcess()) : nullptr;
        warm && warm->options.command == options.command && warm->options.environment == options.environment)
        m_running = std::move(warm);
    else
        m_running = std::make_unique<Running>(std::move(options));
}

PythonProcess::~PythonProcess()
{
    if (m_launch.staysWarm && !m_running->process.outputEnded())
        warmProcess() = std::move(m_running);
}

std::unique_ptr<PythonProcess::Running>& PythonProcess::warmProcess()
{
    static std::unique_ptr<Running> warm;
    return warm;
}

/// A warm process may still work on a cancelled job's request, or may have died since its last.
void PythonProcess::skipStaleReply()
{
    constexpr double mostSeconds = 30;
    std::optional<Stopwatch>& unanswered = m_running->unansweredFor;
    while (!m_running->process.outputEnded()) {
        m_launch.context.throwIfStopped();
        const auto line = m_running->process.readLine(unanswered ? 50ms : 0ms);
        if (line && !line->fromStandardError && line->text.starts_with(replyMark))
            unanswered.reset();
        if (!line && (!unanswered || unanswered->seconds() > mostSeconds))
            break;
    }
    if (unanswered || m_running->process.outputEnded())
        m_running = std::make_unique<Running>(m_running->options);
}

Json PythonProcess::call(const std::string& method, const Json& arguments)
{
    if (m_launch.staysWarm && !std::exchange(m_hasCalled, true))
        skipStaleReply();
    const Json request = {{"method", method}, {"arguments", arguments}};
    m_running->process.send(jsonText(request) + "\n");
    m_running->unansweredFor.emplace();
    Json reply = awaitReply();
    if (!reply.contains("error"))
        return std::move(reply.at("result"));

    const auto summary = reply.at("error").get<std::string>();
    const auto traceback = reply.at("traceback").get<std::string>();
    if (traceback.empty())
        throw ModelError(fmt::format("{}: {}", m_launch.subject, summary), summary);
    throw ModelError(fmt::format("{}: {} failed under {}.\n{}", m_launch.subject,
                                 m_launch.script ? "the script" : "its Python library", m_launch.interpreter,
                                 traceback),
                     summary);
}

Json PythonProcess::awaitReply()
{
    ChildProcess& process = m_running->process;
    while (!process.outputEnded()) {
        if (m_launch.context.stopRequested()) {
            if (!m_launch.staysWarm)
                process.kill();
            throw Cancelled();
        }
        const auto line = process.readLine(50ms);
        if (!line)
            continue;
        if (line->fromStandardError || !line->text.starts_with(replyMark)) {
            relay(line->text);
            continue;
        }
        // Prints travel through the other pipe, so those that came before the reply may still be waiting.
        // The count is bounded because a thread of the script can print for ever.
        for (int count = 0; count < 10'000; ++count) {
            const auto printed = process.readLine(0ms);
            if (!printed)
                break;
            relay(printed->text);
        }
        m_running->unansweredFor.reset();
        return Json::parse(std::string_view(line->text).substr(replyMark.size()));
    }
    const ExitStatus status = process.wait();
    throw PythonDied(fmt::format("{}: Python ended with {}.{}{}{}", m_launch.subject, status.describe(),
                                 status.signal == SIGKILL ? " The machine may have run out of memory." : "",
                                 m_lastLines.empty() ? "" : " Its last output:\n",
                                 fmt::join(m_lastLines, "\n")),
                     status);
}

void PythonProcess::relay(const std::string& line)
{
    m_launch.context.log(line);
    m_lastLines.push_back(line);
    if (m_lastLines.size() > linesKeptForDeath)
        m_lastLines.pop_front();
}

double replyNumber(const Json& value)
{
    if (value.is_number())
        return value.get<double>();
    if (value == "inf" || value == "-inf")
        return (value == "inf" ? 1 : -1) * std::numeric_limits<double>::infinity();
    return std::numeric_limits<double>::quiet_NaN();
}

} // namespace tensorbench::models
