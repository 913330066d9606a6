// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/doctor/check_report.h"

#include "core/base/installation.h"
#include "core/base/json_text.h"
#include "core/base/machine.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/cells.h"
#include "plugins/doctor/redaction.h"

#include <fmt/ranges.h>

#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <span>

namespace tensorbench::doctor {
namespace {

/// In the order of Ending.
constexpr std::array endingNames{"passed", "skipped", "wrong", "crashed", "timed out", "could not run"};

/// The lines of a failed check that follow its first.
std::string detailsOf(const Finding& finding, const std::string& repeat)
{
    constexpr std::size_t mostLogLines = 15;
    std::string text = "Repeat: " + repeat;
    for (const std::string& command : finding.commands)
        text += "\nIt ran: " + redacted(command);
    for (const std::string& line : std::span(finding.log).last(std::min(finding.log.size(), mostLogLines)))
        text += "\nLog: " + shortened(redacted(line), 400);
    return text;
}

} // namespace

CheckReport::CheckReport(const Job& job) : m_job(job)
{
    job.environment("host", nullptr);
    job.table("checks", "Checks",
              {{"name", "", "Check"},
               {"result", "", "Result"},
               {"ending", "", "Ending"},
               {"seconds", "s", "Time"},
               {"evidence", "", "Evidence"},
               {"repeat", "", "To repeat it"}});
    job.chart({.id = "checks",
               .kind = "checklist",
               .title = "Checks",
               .table = "checks",
               .x = "name",
               .y = {"result", "evidence", "repeat"}});
    job.table("figures", "Figures",
              {{"check", "", "Check"},
               {"figure", "", "Figure"},
               {"value", "", "On the device"},
               {"expected", "", "Expected"},
               {"error", "", "Error"},
               {"bound", "", "Bound"}});
}

void CheckReport::describeMachine(const Json& facts)
{
    m_device = facts.value("device", Json());
    utsname system{};
    ::uname(&system);
    std::string text =
        fmt::format("{:14}{}\n{:14}{} {} on {}, {} usable\n", "Tensorbench", programVersion(), "System",
                    system.sysname, system.release, processorName(), usableProcessorCount());
    for (const auto& [key, value] : facts.items()) {
        const Json shown = value.is_string() ? Json(redacted(value)) : value;
        m_job.environment(key, shown);
        text += fmt::format("{:14}{}\n", key == "libtorch" ? "LibTorch" : columnTitle({key}),
                            shown.is_null() ? "none" : bareText(shown));
    }
    m_job.print(text + '\n');
}

std::string CheckReport::repeatCommand(const std::string& name) const
{
    Json parameters = m_job.parameters();
    parameters.update({{"checks", Json::array({name})}, {"save_card", nullptr}, {"jobs", nullptr}});
    if (!m_device.is_null())
        parameters["device"] = m_device;
    return commandLine(requireTool("doctor"), {"doctor", parameters});
}

void CheckReport::add(const Check& check, const Finding& finding)
{
    const bool hasFailed = finding.hasFailed();
    const bool isSkipped = finding.ending == Ending::Skipped;
    const std::string ending = endingNames.at(static_cast<std::size_t>(finding.ending));
    const std::string evidence = shortened(redacted(finding.evidence), 4000);
    const std::string repeat = repeatCommand(check.name);
    const std::string result = hasFailed ? "fail" : isSkipped ? "skipped" : "pass";
    m_job.row("checks", {check.name, result, ending, isSkipped ? Json() : Json(finding.seconds), evidence,
                         hasFailed ? Json(repeat) : Json()});
    for (const auto& [name, value, expected, error, bound] : finding.figures)
        m_job.row("figures", {check.name, name, value, expected, error, bound});

    if (!finding.warning.empty())
        m_job.warn(redacted(finding.warning));

    std::string text = evidence;
    if (hasFailed) {
        if (m_failed.empty())
            m_firstReason = evidence;
        m_couldNotRun += finding.ending == Ending::CouldNotRun ? 1 : 0;
        m_failed.push_back(fmt::format("{} ({})", check.name, ending));
        // One cause, such as a missing library, can end many checks.
        const auto [first, isNew] = m_firstToSay.try_emplace(evidence, check.name);
        text = fmt::format("{}: {}\n{}", columnTitle({ending}),
                           isNew ? evidence : fmt::format("for the same reason as {}.", first->second),
                           detailsOf(finding, repeat));
    } else {
        ++(isSkipped ? m_skipped : m_passed);
    }
    m_job.print(fmt::format("{:6}{:21}{:>7}  {}\n",
                            hasFailed   ? "FAIL"
                            : isSkipped ? "skip"
                                        : "pass",
                            check.name, isSkipped ? "" : fmt::format("{:.1f} s", finding.seconds),
                            replaceAll(text, "\n", "\n      ")));
}

void CheckReport::conclude(const std::string& place) const
{
    m_job.headline({"checks_passed", "", "Checks passed"}, m_passed);
    m_job.headline({"checks_failed", "", "Checks failed"}, m_failed.size());
    m_job.summary("checks_skipped", m_skipped);
    const std::size_t run = m_passed + m_failed.size();
    if (!m_failed.empty())
        m_job.failCheck(fmt::format("{}.{}", fmt::join(m_failed, ", "),
                                    m_couldNotRun == m_failed.size() ? " " + m_firstReason : ""));
    if (place.empty())
        m_job.answer("No GPU could be tested. " + m_firstReason);
    else if (m_couldNotRun > 0 && m_couldNotRun == m_failed.size())
        m_job.answer(
            fmt::format("{} of {} checks could not run on {}. {}", m_couldNotRun, run, place, m_firstReason));
    else if (!m_failed.empty())
        m_job.answer(fmt::format("{} of {} checks failed on {}. To report a bug, attach this output, or the "
                                 "file of --json.",
                                 m_failed.size(), run, place));
    else
        m_job.answer(fmt::format("All {} checks that ran passed on {}.{}", run, place,
                                 m_device == "cpu" ? " No GPU was tested." : ""));
}

} // namespace tensorbench::doctor
