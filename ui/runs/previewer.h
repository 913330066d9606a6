// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/runs/runner.h"

namespace tensorbench::ui {

/// Runs previews in a child that is kept warm. Of those that are asked for while it is busy, only
/// the last is run.
class Previewer : public QObject {
public:
    Previewer();

    /// The run never finishes if a later request overtakes it.
    RunPointer request(JobRequest request);

private:
    void startPending();

    RunPointer m_pending;
    QTimer m_patience;
    Runner m_runner{Runner::Child::KeptWarm};
};

} // namespace tensorbench::ui
