// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/rates.h"
#include "core/job/tasks.h"

#include <map>

// What the search and the contraction in tasks have in common.
namespace tensorbench::contraction {

/// The settings for tasks that get the job's input, and its values for the parameters in `more`.
TaskSettings taskSettings(const Job& job, const std::vector<std::string>& more);

/// In a task: answers the greeting, if that is the assignment.
bool answerGreeting(const Job& job);

/// Where each task ran, and what it did.
class TaskRoster {
public:
    explicit TaskRoster(const Job& job) : m_job(job) {}

    /// Takes a task's answer to the greeting. Returns its processor, if it was asked to measure that.
    std::optional<Processor> admit(int task, const Json& answer);
    void lose(int task) { m_entries[task].isLost = true; }
    int running() const;
    /// Sends a table with a row for each task that started or was lost, and one more column.
    void report(const std::string& table, const std::string& title, const Column& column,
                const std::function<Json(int task)>& cellOf) const;

private:
    struct Entry {
        Json node;
        Json slurmJob;
        bool isLost = false;
    };

    const Job& m_job;
    std::map<int, Entry> m_entries;
};

} // namespace tensorbench::contraction
