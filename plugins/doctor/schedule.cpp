// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/doctor/schedule.h"

#include "core/base/stopwatch.h"
#include "core/base/units.h"

#include <fmt/ranges.h>

#include <future>
#include <map>
#include <thread>

namespace tensorbench::doctor {
namespace {

/// A check on a thread of its own. The thread is never joined: a process that is stuck in the GPU's driver
/// outlives even SIGKILL, and the thread then waits for it for ever.
class RunningCheck {
public:
    explicit RunningCheck(const Check& check)
    {
        std::packaged_task<Finding()> task(
            [check, stop = m_stop.get_token()] { return runCheck(check, stop); });
        m_finding = task.get_future();
        std::thread(std::move(task)).detach();
    }
    RunningCheck(const RunningCheck&) = delete;
    RunningCheck& operator=(const RunningCheck&) = delete;
    ~RunningCheck() { m_stop.request_stop(); }

    /// Nothing while it runs.
    std::optional<Finding> poll(double limit)
    {
        constexpr double secondsToStop = 10;
        std::optional<Finding> finding;
        if (m_finding.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
            finding = m_finding.get();
        else if (m_sinceStop && m_sinceStop->seconds() > secondsToStop)
            finding = {Ending::TimedOut, "It could not be stopped, so the driver may hang.", m_age.seconds()};
        else if (m_age.seconds() > limit && m_stop.request_stop())
            m_sinceStop.emplace();
        if (finding && finding->ending == Ending::TimedOut)
            finding->evidence = fmt::format("There was no result in {}; --time-limit allows longer. {}",
                                            formatSeconds(limit), finding->evidence);
        return finding;
    }

private:
    std::stop_source m_stop;
    std::future<Finding> m_finding;
    Stopwatch m_age;
    std::optional<Stopwatch> m_sinceStop;
};

} // namespace

void runChecks(const Job& job, const std::vector<Check>& checks, int lanes, const FindingSink& found)
{
    const auto limit = job.get<double>("time_limit");
    std::map<std::size_t, RunningCheck> running;
    std::map<std::size_t, Finding> waiting; // For an earlier check to end.
    std::size_t started = 0;
    std::size_t passedOn = 0;
    Stopwatch sinceProgress;
    while (passedOn < checks.size() && !job.stopRequested()) {
        const std::size_t startedBefore = started;
        for (; started < checks.size() && std::ssize(running) < lanes; ++started)
            running.try_emplace(started, checks[started]);
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
        std::vector<std::string> names;
        for (auto entry = running.begin(); entry != running.end();) {
            if (std::optional<Finding> finding = entry->second.poll(limit)) {
                waiting[entry->first] = std::move(*finding);
                entry = running.erase(entry);
            } else {
                names.push_back(checks[(entry++)->first].name);
            }
        }
        for (; waiting.contains(passedOn); ++passedOn)
            found(checks[passedOn], waiting.extract(passedOn).mapped());
        if (!names.empty() && (started > startedBefore || sinceProgress.seconds() > 1)) {
            sinceProgress.restart();
            job.progress(-1, fmt::format("Checking {}", fmt::join(names, ", ")));
        }
    }
    for (const auto& [index, finding] : waiting)
        found(checks[index], finding);
    job.throwIfStopped();
}

} // namespace tensorbench::doctor
