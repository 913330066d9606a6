// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/runs/previewer.h"

namespace tensorbench::ui {

Previewer::Previewer()
{
    // Stopping a stale preview may cost the warm child, so it is first given time to end.
    m_patience.setInterval(std::chrono::seconds(2));
    m_patience.setSingleShot(true);
    connect(&m_patience, &QTimer::timeout, &m_runner, &Runner::stop);
    connect(&m_runner, &Runner::idle, this, &Previewer::startPending);
}

RunPointer Previewer::request(JobRequest request)
{
    auto run = std::make_shared<Run>(std::move(request), Run::Purpose::Preview);
    if (const RunPointer overtaken = std::exchange(m_pending, run))
        overtaken->drop();
    if (!m_runner.current())
        startPending();
    else if (!m_patience.isActive())
        m_patience.start();
    return run;
}

void Previewer::setPaused(bool isPaused)
{
    if (std::exchange(m_isPaused, isPaused) == isPaused)
        return;
    if (isPaused)
        m_runner.stop();
    else if (!m_runner.current())
        startPending();
    emit pauseChanged();
}

void Previewer::startPending()
{
    m_patience.stop();
    if (m_pending && !m_isPaused)
        m_runner.start(std::exchange(m_pending, nullptr));
}

} // namespace tensorbench::ui
