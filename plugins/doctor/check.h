// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/worker.h"
#include "core/report/report.h"

namespace tensorbench::doctor {

/// How a check ended. All but the first two are failures.
enum class Ending : std::uint8_t { Passed, Skipped, Wrong, Crashed, TimedOut, CouldNotRun };

/// Ends a check as a failure.
class CheckFault : public std::runtime_error {
public:
    CheckFault(Ending how, const std::string& reason) : std::runtime_error(reason), ending(how) {}
    Ending ending;
};

/// A value from the device, against what it should be.
struct Figure {
    std::string name;
    double value = 0;
    double expected = 0;
    double error = 0;
    double bound = 0; ///< On the size of the error.
};

struct Finding {
    Ending ending = Ending::Skipped;
    std::string evidence{};
    double seconds = 0;
    std::vector<Figure> figures{};
    std::vector<std::string> commands{}; ///< Of the jobs that it ran.
    std::vector<std::string> log{};
    std::string warning{};
    Json facts = Json::object(); ///< What it learned about the machine, even if it then failed.

    bool hasFailed() const { return ending != Ending::Passed && ending != Ending::Skipped; }
};

/// What a running check works with. Its jobs share one process, which no other check uses.
class CheckRun {
public:
    explicit CheckRun(std::stop_token stop) : m_stop(std::move(stop)) {}

    /// Throws CheckFault unless the job ends well. The tool finds `context` among its parameters.
    Report job(const std::string& tool, const Json& parameters, const Json& context = Json::object());
    /// Ends the jobs' process, which frees the card of its CUDA context.
    void endProcess() { m_worker.reset(); }
    /// A program's standard output, or nothing if it is missing, fails or takes over half a minute.
    std::optional<std::vector<std::string>> linesOf(const std::vector<std::string>& command) const;

    /// The check fails if the figure is out of its bound.
    void judge(Figure figure) { finding.figures.push_back(std::move(figure)); }

    Finding finding;

private:
    std::stop_token m_stop;
    std::optional<Worker> m_worker;
};

struct Check {
    std::string name;
    /// Returns its evidence in a sentence or two. It runs on a thread that may be abandoned, so it must own
    /// all that it captures.
    std::function<std::string(CheckRun&)> body;
    std::string whySkipped{};
};

/// Never throws. A stop request ends it as timed out.
Finding runCheck(const Check& check, const std::stop_token& stop);

} // namespace tensorbench::doctor
