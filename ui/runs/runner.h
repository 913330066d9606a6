// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/runs/run.h"

#include <QTimer>

#include <condition_variable>
#include <deque>
#include <future>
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

    /// Only while there is no current run. Without a file, the report is not saved. The work begins once
    /// `after` is ready.
    void start(RunPointer run, std::filesystem::path reportFile = {}, std::shared_future<void> after = {});
    void stop();
    const RunPointer& current() const { return m_current; }
    /// Ready once the latest run has stopped working. Invalid before the first.
    const std::shared_future<void>& workEnd() const { return m_workEnd; }

signals:
    /// `savingProblem` says why the report's file could not be written.
    void idle(const QString& savingProblem);

private:
    struct Task {
        JobRequest request;
        std::filesystem::path reportFile;
        std::stop_token stop;
        std::shared_future<void> after;
        std::promise<void> workEnd{};
    };

    void serve(const std::stop_token& shutdown);
    void perform(Worker& worker, const Task& task);
    void deliver();

    Child m_child;
    RunPointer m_current;
    std::stop_source m_stop;
    std::shared_future<void> m_workEnd;
    QTimer m_deliveryTimer;

    std::mutex m_mutex; ///< Guards the task, the events and the outcome.
    std::condition_variable_any m_wake;
    std::optional<Task> m_task;
    std::deque<SharedEvent> m_events;
    std::optional<std::string> m_outcome; ///< Set when the task ends: the save error, or empty.
    std::jthread m_thread;
};

} // namespace tensorbench::ui
