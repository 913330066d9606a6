// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/stopwatch.h"
#include "core/job/request.h"
#include "ui/runs/table_ref.h"

#include <QObject>

#include <map>

namespace tensorbench::ui {

/// A job as the GUI thread sees it: its report so far and its progress. Once it is done, its report
/// no longer changes, and other threads may read it.
class Run : public QObject {
    Q_OBJECT

public:
    enum class Stage { Waiting, Working, Stopping, Done };
    enum class Purpose { Job, Preview, Saved };

    Run(JobRequest request, Purpose purpose);
    /// A run that is over, such as one from the history.
    explicit Run(Report report);

    const JobRequest& request() const { return m_request; }
    const Report& report() const { return *m_report; }
    std::shared_ptr<const Report> sharedReport() const { return m_report; }
    TableRef table(const std::string& name) const;

    Stage stage() const { return m_stage; }
    bool isDone() const { return m_stage == Stage::Done; }
    bool isPreview() const { return m_purpose == Purpose::Preview; }
    /// True for a run that was read from a file, which anybody may have written.
    bool isSaved() const { return m_purpose == Purpose::Saved; }
    /// True once it has come to its end, though a check may have failed.
    bool hasResult() const;
    /// From 0 to 1, or negative where it is unknown.
    double fraction() const { return m_fraction; }
    const std::string& message() const { return m_message; }
    double secondsRunning() const { return m_clock.seconds(); }
    /// By the tool's own estimate while that has not run out.
    std::optional<double> estimatedSecondsLeft() const;
    /// By the estimate, or else by the progress so far.
    std::optional<double> secondsLeft() const;

    void apply(const Json& event);
    void markStopping();
    /// Ends a run that has not started as cancelled.
    void drop();
    /// Tells the views what has been applied since the last call.
    void announce();

signals:
    void changed();
    void finished();

private:
    JobRequest m_request;
    Purpose m_purpose = Purpose::Job;
    Stage m_stage = Stage::Waiting;
    std::shared_ptr<Report> m_report;
    std::map<std::string, int> m_tableRevisions;
    Stopwatch m_clock;
    double m_fraction = -1;
    double m_fractionTime = 0;
    double m_expectedEnd = 0;
    std::string m_message;
    bool m_endAnnounced = false;
};

using RunPointer = std::shared_ptr<Run>;

} // namespace tensorbench::ui
