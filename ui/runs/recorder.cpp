// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/runs/recorder.h"

#include "core/base/atomic_output.h"
#include "core/base/stopwatch.h"

namespace tensorbench::ui {

Recorder::Recorder(std::filesystem::path file)
    : m_file(std::move(file)), m_thread([this](const std::stop_token& stop) { keepSaving(stop); })
{
}

void Recorder::add(SharedEvent event)
{
    const std::scoped_lock lock(m_mutex);
    m_unsaved.push_back(std::move(event));
}

std::string Recorder::close()
{
    m_thread.request_stop();
    m_thread.join();
    save();
    return m_problem;
}

void Recorder::keepSaving(const std::stop_token& stop)
{
    // Saving takes at most a twentieth of the time, so that it does not disturb a timed job.
    constexpr double restPerWork = 20;
    for (double rest = 0.5;;) {
        std::unique_lock lock(m_mutex);
        m_wake.wait_for(lock, stop, std::chrono::duration<double>(rest), [] { return false; });
        lock.unlock();
        if (stop.stop_requested())
            return;
        const Stopwatch clock;
        save();
        rest = std::max(1.0, restPerWork * clock.seconds());
    }
}

void Recorder::save()
{
    std::unique_lock lock(m_mutex);
    const std::vector<SharedEvent> events = std::exchange(m_unsaved, {});
    lock.unlock();
    if (events.empty())
        return;
    try {
        for (const SharedEvent& event : events)
            m_report.apply(*event);
        writeFileAtomically(m_file, reportToJson(m_report));
        m_problem.clear();
    } catch (const std::exception& error) {
        m_problem = error.what();
    }
}

} // namespace tensorbench::ui
