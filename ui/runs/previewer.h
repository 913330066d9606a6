// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/runs/runner.h"

namespace tensorbench::ui {

/// Runs previews in a child that is kept warm. Of those that are asked for while it is busy, only
/// the last is run.
class Previewer : public QObject {
    Q_OBJECT

public:
    Previewer();

    /// The run ends as cancelled if a later request overtakes it, or a pause stops it.
    RunPointer request(JobRequest request);
    /// A pause stops the running preview, and makes the next one wait.
    void setPaused(bool isPaused);
    bool isPaused() const { return m_isPaused; }
    const std::shared_future<void>& workEnd() const { return m_runner.workEnd(); }

signals:
    void pauseChanged();

private:
    void startPending();

    RunPointer m_pending;
    bool m_isPaused = false;
    QTimer m_patience;
    Runner m_runner{Runner::Child::KeptWarm};
};

} // namespace tensorbench::ui
