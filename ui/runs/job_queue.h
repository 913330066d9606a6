// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/runs/previewer.h"

namespace tensorbench::ui {

/// Runs jobs one after another, so that timed ones never overlap, and records each in the history.
class JobQueue : public QObject {
    Q_OBJECT

public:
    /// Previews pause while a timed job runs on this machine.
    JobQueue(const Catalog& catalog, Previewer& previewer);

    RunPointer submit(JobRequest request);
    void cancel(const RunPointer& run);
    void cancelAll();

    /// Null while nothing runs.
    const RunPointer& current() const { return m_runner.current(); }
    /// The current run's file in the history.
    const std::filesystem::path& currentFile() const { return m_currentFile; }
    const std::deque<RunPointer>& waiting() const { return m_waiting; }

signals:
    void changed();
    void savingFailed(const QString& message);

private:
    void startNext();
    void noteSaving(const QString& problem);

    const Catalog& m_catalog;
    Previewer& m_previewer;
    std::deque<RunPointer> m_waiting;
    std::filesystem::path m_currentFile;
    std::shared_ptr<const Report> m_currentReport;
    /// Reports that the history's disk refused. They are written once it takes another.
    std::map<std::filesystem::path, std::shared_ptr<const Report>> m_unsaved;
    Runner m_runner{Runner::Child::FreshForEachJob};
};

} // namespace tensorbench::ui
