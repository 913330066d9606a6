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
    if (launch.script)
        options.command.push_back(fs::absolute(*launch.script).string());
    return options;
}

} // namespace

PythonProcess::PythonProcess(PythonLaunch launch)
    : m_launch(std::move(launch)), m_process(launchOptions(m_launch))
{
}

Json PythonProcess::call(const std::string& method, const Json& arguments)
{
    const Json request = {{"method", method}, {"arguments", arguments}};
    m_process.send(jsonText(request) + "\n");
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
    while (!m_process.outputEnded()) {
        if (m_launch.context.stopRequested()) {
            m_process.kill();
            throw Cancelled();
        }
        const auto line = m_process.readLine(50ms);
        if (!line)
            continue;
        if (line->fromStandardError || !line->text.starts_with(replyMark)) {
            relay(line->text);
            continue;
        }
        // Prints travel through the other pipe, so those that came before the reply may still be waiting.
        // The count is bounded because a thread of the script can print for ever.
        for (int count = 0; count < 10'000; ++count) {
            const auto printed = m_process.readLine(0ms);
            if (!printed)
                break;
            relay(printed->text);
        }
        return Json::parse(std::string_view(line->text).substr(replyMark.size()));
    }
    const ExitStatus status = m_process.wait();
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
