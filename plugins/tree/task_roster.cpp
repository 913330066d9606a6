// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/tree/task_roster.h"

#include "core/base/installation.h"
#include "core/base/machine.h"

#include <fmt/format.h>

#include <algorithm>

namespace tensorbench::contraction {

TaskSettings taskSettings(const Job& job, const std::vector<std::string>& more)
{
    TaskSettings settings{"tree", Json::object(), job.get<int>("tasks"), {{"kind", "greeting"}}};
    std::vector<std::string> names{"file", "equation", "shapes", "bitstring", "index", "threads", "seed"};
    names.insert(names.end(), more.begin(), more.end());
    for (const std::string& name : names) {
        if (job.has(name))
            settings.parameters[name] = job.get<Json>(name);
    }
    // Slurm gives each task its own cores. Local tasks share this machine's.
    if (!job.has("threads") && !runsTasksOnCluster(job) && !settings.parameters.contains("moves"))
        settings.parameters["threads"] = std::max(1, usableProcessorCount() / settings.count);
    return settings;
}

bool answerGreeting(const Job& job)
{
    const Json& assignment = job.parameters().at("assignment");
    if (assignment.at("kind") != "greeting")
        return false;
    Json answer = Json::object();
    if (const auto node = environmentVariable("SLURMD_NODENAME"))
        answer = {{"node", *node}, {"slurm_job", environmentVariable("SLURM_JOB_ID").value_or("")}};
    if (assignment.contains("measure_cores")) {
        const Processor measured =
            measureProcessor(std::min(assignment.at("measure_cores").get<int>(), usableProcessorCount()));
        answer["processor"] = {measured.cyclesPerSecond, measured.flopsPerCycle, measured.bytesPerSecond,
                               measured.freshBytesPerSecond, measured.cores};
    }
    job.summary("greeting", std::move(answer));
    return true;
}

std::optional<Processor> TaskRoster::admit(int task, const Json& answer)
{
    m_entries[task] = {answer.value("node", Json()), answer.value("slurm_job", Json())};
    m_job.log(answer.contains("node") ? fmt::format("Task {} has started on {}, as Slurm job {}.", task + 1,
                                                    answer.value("node", ""), answer.value("slurm_job", ""))
                                      : fmt::format("Task {} has started.", task + 1));
    if (!answer.contains("processor"))
        return std::nullopt;
    const auto figures = answer.at("processor").get<std::array<double, 5>>();
    return Processor{figures[0], figures[1], figures[2], figures[3], static_cast<int>(figures[4])};
}

int TaskRoster::running() const
{
    return static_cast<int>(
        std::ranges::count_if(m_entries, [](const auto& each) { return !each.second.isLost; }));
}

void TaskRoster::report(const std::string& table, const std::string& title, const Column& column,
                        const std::function<Json(int task)>& cellOf) const
{
    m_job.table(table, title,
                {{"task", "", "Task"},
                 {"node", "", "Node"},
                 {"slurm_job", "", "Slurm job"},
                 {"lost", "", "Lost"},
                 column});
    for (const auto& [task, entry] : m_entries)
        m_job.row(table, {task + 1, entry.node, entry.slurmJob, entry.isLost, cellOf(task)});
}

} // namespace tensorbench::contraction
