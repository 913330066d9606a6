// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/runs/live_preview.h"

namespace tensorbench::ui {

LivePreview::LivePreview(Previewer& previewer, Source source)
    : m_previewer(previewer), m_source(std::move(source))
{
    m_delay.setSingleShot(true);
    m_delay.setInterval(200);
    connect(&m_delay, &QTimer::timeout, this, &LivePreview::start);
    connect(&previewer, &Previewer::pauseChanged, this, &LivePreview::stateChanged);
}

LivePreview::State LivePreview::state() const
{
    return m_state == State::Updating && (m_isHeld || m_previewer.isPaused()) ? State::Paused : m_state;
}

void LivePreview::update()
{
    m_run.reset();
    m_state = State::Updating;
    m_delay.start();
    emit stateChanged();
}

void LivePreview::forget()
{
    m_run.reset();
    m_state = State::Current;
    m_delay.stop();
    emit stateChanged();
}

void LivePreview::setHeld(bool isHeld)
{
    if (std::exchange(m_isHeld, isHeld) == isHeld)
        return;
    if (!isHeld && m_state == State::Updating && !m_run)
        m_delay.start();
    emit stateChanged();
}

void LivePreview::start()
{
    const std::optional<JobRequest> request = m_source();
    if (!request) {
        m_state = State::Impossible;
        emit stateChanged();
    } else if (!m_isHeld) {
        m_isShown = false;
        m_run = m_previewer.request(*request);
        connect(m_run.get(), &Run::changed, this, [this, run = m_run.get()] {
            if (run == m_run.get())
                noteChange();
        });
    }
}

void LivePreview::noteChange()
{
    const RunPointer run = m_run;
    const Report& report = run->report();
    if (report.status == Status::Cancelled)
        return update();
    // A quick preview replaces the last one whole, so that the page does not flicker.
    constexpr double patienceSeconds = 1;
    const auto hasRows = [](const Table& table) { return !table.rows.empty(); };
    const bool isSlow = run->stage() == Run::Stage::Working && run->secondsRunning() > patienceSeconds &&
                        (!report.answer.empty() || std::ranges::any_of(report.tables, hasRows));
    if ((run->isDone() || isSlow) && !std::exchange(m_isShown, true))
        emit ready(run);
    if (run->isDone())
        forget();
}

} // namespace tensorbench::ui
