// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/child_process.h"

#include <tensorbench/plugin.h>

#include <filesystem>
#include <functional>

// The Python process that hosts a user's model script (python/tensorbench/engine). Needs no LibTorch.
namespace tensorbench::scripts {

/// Python raised an exception. The message holds the whole traceback, and the probe can be called again.
class ScriptError : public BadInput {
public:
    ScriptError(const std::string& message, std::string summary)
        : BadInput(message), m_summary(std::move(summary))
    {
    }
    /// The exception in one line: "KeyError: 'seq'".
    const std::string& summary() const { return m_summary; }

private:
    std::string m_summary;
};

/// The process ended without an answer, as when the system kills it for its memory.
class ProbeDied : public std::runtime_error {
public:
    ProbeDied(const std::string& message, ExitStatus status) : std::runtime_error(message), m_status(status)
    {
    }
    ExitStatus status() const { return m_status; }

private:
    ExitStatus m_status;
};

struct ProbeOptions {
    std::filesystem::path script;
    std::optional<std::string> python{}; ///< See chooseInterpreter().
    int threads = 0;                     ///< Zero leaves PyTorch's default.
    std::map<std::string, std::string> environment{};
    std::function<void(const std::string&)> log{}; ///< Receives what the script prints.
    std::function<bool()> stopRequested{};
};

/// Options from a job's `script`, `python` and `threads` parameters, tied to its log and its stop request.
ProbeOptions probeOptions(const Job& job);

/// The interpreter that was asked for (a program, or a virtual environment's folder). Without one, the
/// user's active interpreter if it has PyTorch, else the project's.
std::string chooseInterpreter(const std::optional<std::string>& requested);

/// Destroying a probe ends its process, and all that the script started.
class Probe {
public:
    /// Returns at once: Python starts while the caller goes on.
    explicit Probe(ProbeOptions options);

    /// Runs `Service.method(**arguments)` of python/tensorbench/engine/module.py, given "module.method", and returns
    /// its result. Throws ScriptError, ProbeDied or Cancelled; after the last two the probe is of no use.
    Json call(const std::string& method, const Json& arguments = Json::object());

    const std::string& interpreter() const { return m_interpreter; }
    pid_t pid() const { return m_process.pid(); }

private:
    Json awaitReply();
    void relay(const std::string& line);

    ProbeOptions m_options;
    std::string m_interpreter;
    ChildProcess m_process;
    std::deque<std::string> m_lastLines;
};

/// A number from the probe, which spells the non-finite ones "nan", "inf" and "-inf".
double probeNumber(const Json& value);

} // namespace tensorbench::scripts
