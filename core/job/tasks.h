// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

#include <functional>

// A tool's work in several processes: Slurm jobs if its target is a cluster, and otherwise local ones. Each
// task runs the same tool, which finds what it is to do in the parameter `assignment`.
namespace tensorbench {

/// The coordinator's side. No two of its functions run at once. If one throws, all tasks are stopped.
class TaskWork {
public:
    virtual ~TaskWork() = default;

    /// The assignment for a task that is running and idle, or null if there is none at present.
    virtual Json assign(int task) = 0;
    /// A summary value from a task.
    virtual void receive(int task, const std::string& key, const Json& value) = 0;
    /// The task was killed or has failed, and gets no more work.
    virtual void lose(int task) = 0;
    /// Whether an idle task should stay, to take over from one that is lost.
    virtual bool keepsIdleTasks() const = 0;
    /// Once this is true, all tasks are ended, also those in Slurm's queue.
    virtual bool isFinished() const = 0;
    /// Called several times a second, and at once when the job is asked to stop.
    virtual void tick() = 0;
};

struct TaskSettings {
    std::string tool;
    Json parameters; ///< For each assignment. They need not be resolved.
    int count = 1;
    /// The assignment with which each task starts, without `parameters`. It ends when Slurm has run the task.
    Json greeting;
};

bool runsTasksOnCluster(const Job& job);

/// Returns when the work is finished, the job is stopped or no task is left. A lost task gets a warning.
/// Throws BadInput if a task does.
void runTasks(const Job& job, const TaskSettings& settings, TaskWork& work);

} // namespace tensorbench
