// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/runs/job_queue.h"

#include "core/base/atomic_output.h"
#include "core/job/dependencies.h"
#include "ui/runs/history.h"
#include "ui/support/background.h"

namespace tensorbench::ui {
namespace {

bool isTimedHere(const Catalog& catalog, const JobRequest& request)
{
    const Manifest* tool = catalog.find(request.tool);
    return request.target.empty() && tool && tool->timedWhen && areMet(*tool->timedWhen, request.parameters);
}

} // namespace

JobQueue::JobQueue(const Catalog& catalog, Previewer& previewer) : m_catalog(catalog), m_previewer(previewer)
{
    connect(&m_runner, &Runner::idle, this, [this](const QString& problem) {
        noteSaving(problem);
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
        dropped->drop();
    }
    emit changed();
}

void JobQueue::cancelAll()
{
    while (!m_waiting.empty())
        cancel(m_waiting.back());
    cancel(current());
}

void JobQueue::noteSaving(const QString& problem)
{
    const auto keep = [this](const std::filesystem::path& file, const auto& report, const QString& cause) {
        m_unsaved[file] = report;
        emit savingFailed("The run could not be kept in the history. That is tried again after each run; "
                          "export it before you close the window.\n" +
                          cause);
    };
    const std::filesystem::path currentFile = std::exchange(m_currentFile, {});
    const auto currentReport = std::exchange(m_currentReport, nullptr);
    if (!problem.isEmpty())
        return keep(currentFile, currentReport, problem);
    for (const auto& unsaved : std::exchange(m_unsaved, {})) {
        const auto write = [this, unsaved]() -> Continuation {
            writeFileAtomically(unsaved.first, reportToJson(*unsaved.second));
            return [this] { emit changed(); };
        };
        inBackground(this, write, [=](const QString& cause) { keep(unsaved.first, unsaved.second, cause); });
    }
}

void JobQueue::startNext()
{
    if (!current())
        m_previewer.setPaused(!m_waiting.empty() && isTimedHere(m_catalog, m_waiting.front()->request()));
    if (!current() && !m_waiting.empty()) {
        m_currentFile = newHistoryFile(m_waiting.front()->request().tool);
        m_currentReport = m_waiting.front()->sharedReport();
        m_runner.start(m_waiting.front(), m_currentFile,
                       m_previewer.isPaused() ? m_previewer.workEnd() : std::shared_future<void>());
        m_waiting.pop_front();
    }
    emit changed();
}

} // namespace tensorbench::ui
