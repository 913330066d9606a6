// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/runs/job_queue.h"

#include "ui/runs/history.h"

namespace tensorbench::ui {

JobQueue::JobQueue()
{
    connect(&m_runner, &Runner::idle, this, [this](const QString& problem) {
        m_currentFile.clear();
        if (!problem.isEmpty())
            emit savingFailed("The run could not be kept in the history: " + problem);
        startNext();
    });
}

RunPointer JobQueue::submit(JobRequest request)
{
    auto run = std::make_shared<Run>(std::move(request), Run::Purpose::Job);
    m_waiting.push_back(run);
    startNext();
    return run;
}

void JobQueue::cancel(const RunPointer& run)
{
    if (run && run == current()) {
        m_runner.stop();
    } else if (const auto place = std::ranges::find(m_waiting, run); place != m_waiting.end()) {
        const RunPointer dropped = std::move(*place);
        m_waiting.erase(place);
        dropped->apply({{"event", "finished"}, {"status", statusName(Status::Cancelled)}});
        dropped->announce();
    }
    emit changed();
}

void JobQueue::cancelAll()
{
    while (!m_waiting.empty())
        cancel(m_waiting.back());
    cancel(current());
}

void JobQueue::startNext()
{
    if (!current() && !m_waiting.empty()) {
        m_currentFile = newHistoryFile(m_waiting.front()->request().tool);
        m_runner.start(m_waiting.front(), m_currentFile);
        m_waiting.pop_front();
    }
    emit changed();
}

} // namespace tensorbench::ui
