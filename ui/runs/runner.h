// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/runs/run.h"

#include <QTimer>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace tensorbench {
class Worker;
}

namespace tensorbench::ui {

using SharedEvent = std::shared_ptr<const Json>;

/// Runs one job at a time on a background thread, and applies its events to the Run in short time slices,
/// to keep the window responsive. Destroying it cancels the job.
class Runner : public QObject {
    Q_OBJECT

public:
    enum class Child { FreshForEachJob, KeptWarm };

    explicit Runner(Child child);
    ~Runner() override;

    /// Only while there is no current run. Without a file, the report is not saved.
    void start(RunPointer run, std::filesystem::path reportFile = {});
    void stop();
    const RunPointer& current() const { return m_current; }

signals:
    /// `savingProblem` says why the report's file could not be written.
    void idle(const QString& savingProblem);

private:
    struct Task {
        JobRequest request;
        std::filesystem::path reportFile;
        std::stop_token stop;
    };

    void serve(const std::stop_token& shutdown);
    void perform(Worker& worker, const Task& task);
    void deliver();

    Child m_child;
    RunPointer m_current;
    std::stop_source m_stop;
    QTimer m_deliveryTimer;

    std::mutex m_mutex; ///< Guards the task, the events and the outcome.
    std::condition_variable_any m_wake;
    std::optional<Task> m_task;
    std::deque<SharedEvent> m_events;
    std::optional<std::string> m_outcome; ///< Set when the task ends: the save error, or empty.
    std::jthread m_thread;
};

} // namespace tensorbench::ui
