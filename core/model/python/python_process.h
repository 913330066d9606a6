// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/child_process.h"
#include "core/base/stopwatch.h"
#include "core/model/run_context.h"

#include <filesystem>
#include <memory>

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
    std::string library = "transformers"; ///< That which defines the model, where no script does.
    /// Leaves the process to the next launch like this one, which saves seconds of imports.
    bool staysWarm = false;
};

/// Runs python/tensorbench/engine. Destroying it ends the process and all that a script started, unless it
/// stays warm.
class PythonProcess {
public:
    /// Returns at once: Python starts while the caller goes on.
    explicit PythonProcess(PythonLaunch launch);
    PythonProcess(const PythonProcess&) = delete;
    PythonProcess& operator=(const PythonProcess&) = delete;
    ~PythonProcess();

    /// Makes the process end with this object after all.
    void doNotKeep() { m_launch.staysWarm = false; }

    /// Given "service.method", returns the result of `method(**arguments)`. Throws ModelError, PythonDied or
    /// Cancelled. After the last two, it takes no more calls.
    Json call(const std::string& method, const Json& arguments = Json::object());

private:
    struct Running {
        explicit Running(ChildProcess::Options chosen) : options(std::move(chosen)), process(options) {}

        ChildProcess::Options options;
        ChildProcess process;
        std::optional<Stopwatch> unansweredFor{}; ///< Set from a request until its reply is read.
    };

    static std::unique_ptr<Running>& warmProcess();
    void skipStaleReply();
    Json awaitReply();
    void relay(const std::string& line);

    PythonLaunch m_launch;
    std::unique_ptr<Running> m_running;
    bool m_hasCalled = false;
    std::deque<std::string> m_lastLines;
};

/// Python's replies spell the numbers that are not finite as "nan", "inf" and "-inf".
double replyNumber(const Json& value);

} // namespace tensorbench::models
