// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/doctor/check.h"

#include "core/base/child_process.h"
#include "core/base/json_text.h"
#include "core/base/stopwatch.h"
#include "core/job/parameters.h"

#include <fmt/format.h>

#include <cmath>

namespace tensorbench::doctor {

Report CheckRun::job(const std::string& tool, const Json& parameters, const Json& context)
{
    const Manifest manifest = requireTool(tool);
    const JobRequest request{tool, resolveParameters(manifest, parameters)};
    // No command gives a job its context.
    if (context.empty())
        finding.commands.push_back(commandLine(manifest, request));
    if (!m_worker)
        m_worker.emplace();
    Report report;
    std::string activity = "starting";
    const auto receive = [&](const Json& event) {
        report.apply(event);
        if (event.at("event") == "progress")
            activity = event.value("message", "");
        else if (event.at("event") == "log" || event.at("event") == "warning")
            finding.log.push_back(event.at("text"));
    };
    m_worker->run(request, receive, m_stop, context);
    if (m_stop.stop_requested())
        throw CheckFault(Ending::TimedOut, fmt::format("{} was at '{}'.", tool, activity));
    if (report.status == Status::Ok)
        return report;
    throw CheckFault(report.status == Status::CheckFailed ? Ending::Wrong
                     : report.status == Status::BadInput  ? Ending::CouldNotRun
                                                          : Ending::Crashed,
                     report.error.empty() ? tool + " was stopped from outside." : report.error);
}

std::optional<std::vector<std::string>> CheckRun::linesOf(const std::vector<std::string>& command) const
{
    constexpr double mostSeconds = 30;
    try {
        ChildProcess process({.command = command});
        process.closeInput();
        std::vector<std::string> lines;
        for (const Stopwatch watch; !process.outputEnded();) {
            if (m_stop.stop_requested() || watch.seconds() > mostSeconds)
                return std::nullopt;
            const auto line = process.readLine(std::chrono::milliseconds(50));
            if (line && !line->fromStandardError)
                lines.push_back(line->text);
        }
        return process.wait().succeeded() ? std::optional(std::move(lines)) : std::nullopt;
    } catch (const BadInput&) {
        return std::nullopt;
    }
}

Finding runCheck(const Check& check, const std::stop_token& stop)
{
    if (!check.whySkipped.empty())
        return {.evidence = check.whySkipped};
    const Stopwatch stopwatch;
    CheckRun run(stop);
    Finding& finding = run.finding;
    const auto end = [&](Ending ending, std::string evidence) {
        finding.ending = ending;
        finding.evidence = std::move(evidence);
    };
    try {
        end(Ending::Passed, check.body(run));
        for (const Figure& figure : finding.figures) {
            if (std::isnan(figure.error) || std::abs(figure.error) > figure.bound)
                end(Ending::Wrong, fmt::format("{} Out of bounds: {}.", finding.evidence, figure.name));
        }
    } catch (const CheckFault& fault) {
        end(fault.ending, fault.what());
    } catch (const BadInput& error) {
        end(Ending::CouldNotRun, error.what());
    } catch (const Json::exception& error) {
        end(Ending::Wrong, fmt::format("The job's report lacks a figure: {}.", plainMessage(error)));
    } catch (const std::exception& error) {
        end(Ending::Crashed, error.what());
    }
    run.endProcess();
    finding.seconds = stopwatch.seconds();
    return std::move(finding);
}

} // namespace tensorbench::doctor
