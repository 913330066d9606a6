// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/python/probe.h"

#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/base/json_text.h"

#include <fmt/ranges.h>

#include <unistd.h>

#include <csignal>
#include <limits>

namespace tensorbench::scripts {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::size_t linesKeptForDeath = 30;
/// Tells a reply from whatever a wrapper or a site hook prints before the probe takes over the stream.
constexpr std::string_view replyMark = "tensorbench-reply ";

bool isProgram(const fs::path& path)
{
    std::error_code error;
    return fs::is_regular_file(path, error) && ::access(path.c_str(), X_OK) == 0;
}

bool hasPyTorch(const std::string& interpreter)
{
    // The current folder is dropped from the path, and the package is found without the cost of importing it.
    const std::string test = "import sys; sys.path = [p for p in sys.path if p]; import importlib.util as u; "
                             "s = u.find_spec('torch'); sys.exit(not (s and s.origin))";
    ChildProcess process({.command = {interpreter, "-B", "-c", test}});
    process.closeInput();
    while (!process.outputEnded())
        process.readLine(100ms);
    return process.wait().succeeded();
}

std::optional<std::string> activeInterpreter()
{
    for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
        const auto folder = environmentVariable(variable);
        if (folder && !folder->empty() && isProgram(fs::path(*folder) / "bin/python"))
            return (fs::path(*folder) / "bin/python").string();
    }
    const auto python3 = findProgram("python3");
    return python3 ? python3 : findProgram("python");
}

std::string requestedInterpreter(const std::string& name)
{
    if (name.find('/') == std::string::npos) {
        if (const auto found = findProgram(name))
            return *found;
    }
    for (const fs::path& candidate : {fs::path(name), fs::path(name) / "bin/python"}) {
        if (isProgram(candidate))
            return fs::absolute(candidate).string();
    }
    badInput("{}: no such interpreter. Give --python a Python program, or a virtual environment's folder.",
             name);
}

ProbeOptions withExistingScript(ProbeOptions options)
{
    std::error_code error;
    if (!fs::is_regular_file(options.script, error)) {
        badInput("{}: {}. Give --script a Python file that defines build(config).", options.script.string(),
                 fs::is_directory(options.script, error) ? "this is a folder" : "no such file");
    }
    return options;
}

ChildProcess::Options launchOptions(const ProbeOptions& options, const std::string& interpreter)
{
    auto environment = options.environment;
    if (options.threads > 0) {
        environment["OMP_NUM_THREADS"] = std::to_string(options.threads);
        environment["MKL_NUM_THREADS"] = std::to_string(options.threads);
    }
    // -u: the script's prints reach the log as they happen.
    return {.command = {interpreter, "-u", (pythonPackagesFolder() / "tensorbench/engine/probe.py").string(),
                        fs::absolute(options.script).string()},
            .environment = std::move(environment),
            .ownGroup = true};
}

} // namespace

ProbeOptions probeOptions(const Job& job)
{
    return {.script = job.get<std::string>("script"),
            .python = job.find<std::string>("python"),
            .threads = job.find<int>("threads").value_or(0),
            .log = [&job](const std::string& line) { job.log(line); },
            .stopRequested = [&job] { return job.stopRequested(); }};
}

std::string chooseInterpreter(const std::optional<std::string>& requested)
{
    if (requested && !requested->empty()) {
        std::string interpreter = requestedInterpreter(*requested);
        if (!hasPyTorch(interpreter))
            badInput("{}: this is not a Python with PyTorch. Install torch there, or leave out --python.",
                     *requested);
        return interpreter;
    }
    if (const auto active = activeInterpreter(); active && hasPyTorch(*active))
        return *active;
    if (const auto own = projectPython())
        return own->string();
    badInput(
        "A model script needs a Python with PyTorch, and none was found. Activate such an environment, or "
        "name its interpreter with --python.");
}

Probe::Probe(ProbeOptions options)
    : m_options(withExistingScript(std::move(options))),
      m_interpreter(chooseInterpreter(m_options.python)),
      m_process(launchOptions(m_options, m_interpreter))
{
}

Json Probe::call(const std::string& method, const Json& arguments)
{
    const Json request = {{"method", method}, {"arguments", arguments}};
    m_process.send(jsonText(request) + "\n");
    Json reply = awaitReply();
    if (!reply.contains("error"))
        return std::move(reply.at("result"));

    const auto summary = reply.at("error").get<std::string>();
    const auto traceback = reply.at("traceback").get<std::string>();
    const std::string script = m_options.script.string();
    if (traceback.empty())
        throw ScriptError(fmt::format("{}: {}", script, summary), summary);
    throw ScriptError(fmt::format("{}: the script failed under {}.\n{}", script, m_interpreter, traceback),
                      summary);
}

Json Probe::awaitReply()
{
    while (!m_process.outputEnded()) {
        if (m_options.stopRequested && m_options.stopRequested()) {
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
    throw ProbeDied(fmt::format("{}: Python ended with {} while running the script.{}{}{}",
                                m_options.script.string(), status.describe(),
                                status.signal == SIGKILL ? " The machine may have run out of memory." : "",
                                m_lastLines.empty() ? "" : " Its last output:\n",
                                fmt::join(m_lastLines, "\n")),
                    status);
}

void Probe::relay(const std::string& line)
{
    if (m_options.log)
        m_options.log(line);
    m_lastLines.push_back(line);
    if (m_lastLines.size() > linesKeptForDeath)
        m_lastLines.pop_front();
}

double probeNumber(const Json& value)
{
    if (value.is_number())
        return value.get<double>();
    if (value == "inf" || value == "-inf")
        return (value == "inf" ? 1 : -1) * std::numeric_limits<double>::infinity();
    return std::numeric_limits<double>::quiet_NaN();
}

} // namespace tensorbench::scripts
