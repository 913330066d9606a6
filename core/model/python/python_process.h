// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/child_process.h"
#include "core/model/run_context.h"

#include <filesystem>

namespace tensorbench::models {

/// The process ended without an answer, as when the system kills it for its memory.
class PythonDied : public std::runtime_error {
public:
    PythonDied(const std::string& message, ExitStatus status) : std::runtime_error(message), m_status(status)
    {
    }
    ExitStatus status() const { return m_status; }

private:
    ExitStatus m_status;
};

struct PythonLaunch {
    std::string interpreter;
    std::string subject; ///< The script, model or file that messages name.
    RunContext context{};
    std::optional<std::filesystem::path> script{};
    std::map<std::string, std::string> environment{};
};

/// Runs python/tensorbench/engine. Destroying it ends the process, and all that a script started.
class PythonProcess {
public:
    /// Returns at once: Python starts while the caller goes on.
    explicit PythonProcess(PythonLaunch launch);

    /// Given "service.method", returns the result of `method(**arguments)`. Throws ModelError, PythonDied or
    /// Cancelled. After the last two, the process is gone.
    Json call(const std::string& method, const Json& arguments = Json::object());

private:
    Json awaitReply();
    void relay(const std::string& line);

    PythonLaunch m_launch;
    ChildProcess m_process;
    std::deque<std::string> m_lastLines;
};

/// Python's replies spell the numbers that are not finite as "nan", "inf" and "-inf".
double replyNumber(const Json& value);

} // namespace tensorbench::models
