// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/runs/runner.h"

#include "core/base/atomic_output.h"
#include "core/job/worker.h"
#include "ui/support/strings.h"

namespace tensorbench::ui {
namespace {

constexpr int deliveryIntervalMs = 30;
constexpr double deliverySliceSeconds = 0.010;
constexpr std::ptrdiff_t mostRowsInAnEvent = 2000;

/// The event, cut into several if it has too many rows to be applied in one slice.
std::vector<SharedEvent> inSmallPieces(const Json& event)
{
    if (event.at("event") != "rows" || std::ssize(event.at("rows")) <= mostRowsInAnEvent)
        return {std::make_shared<const Json>(event)};
    std::vector<SharedEvent> pieces;
    const auto& rows = event.at("rows").get_ref<const Json::array_t&>();
    for (auto first = rows.begin(); first != rows.end();) {
        const auto last = first + std::min(mostRowsInAnEvent, rows.end() - first);
        Json piece{{"event", "rows"}, {"table", event.at("table")}};
        piece["rows"] = Json::array_t(first, last);
        pieces.push_back(std::make_shared<const Json>(std::move(piece)));
        first = last;
    }
    return pieces;
}

/// Keeps a job's report on disk as its events arrive, so that a crash loses only the last second.
/// It writes on a thread of its own, which leaves the job's thread free to pass on a cancel.
class Recorder {
public:
    explicit Recorder(std::filesystem::path file)
        : m_file(std::move(file)), m_thread([this](const std::stop_token& stop) { keepSaving(stop); })
    {
    }

    void add(SharedEvent event)
    {
        const std::scoped_lock lock(m_mutex);
        m_unsaved.push_back(std::move(event));
    }

    /// Writes the whole report. Returns the error message, which is empty on success.
    std::string close()
    {
        m_thread.request_stop();
        m_thread.join();
        save();
        return m_problem;
    }

private:
    void keepSaving(const std::stop_token& stop)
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

    void save()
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

    std::filesystem::path m_file;
    Report m_report;
    std::string m_problem;
    std::mutex m_mutex;
    std::condition_variable_any m_wake;
    std::vector<SharedEvent> m_unsaved;
    std::jthread m_thread;
};

} // namespace

Runner::Runner(Child child)
    : m_child(child), m_thread([this](const std::stop_token& shutdown) { serve(shutdown); })
{
    connect(&m_deliveryTimer, &QTimer::timeout, this, &Runner::deliver);
}

Runner::~Runner()
{
    m_stop.request_stop();
}

void Runner::start(RunPointer run, std::filesystem::path reportFile, std::shared_future<void> after)
{
    m_current = std::move(run);
    m_stop = {};
    {
        const std::scoped_lock lock(m_mutex);
        m_task = Task{m_current->request(), std::move(reportFile), m_stop.get_token(), std::move(after)};
        m_workEnd = m_task->workEnd.get_future();
    }
    m_wake.notify_one();
    m_deliveryTimer.start(deliveryIntervalMs);
}

void Runner::stop()
{
    m_stop.request_stop();
    if (m_current)
        m_current->markStopping();
}

void Runner::serve(const std::stop_token& shutdown)
{
    std::optional<Worker> worker(std::in_place);
    std::unique_lock lock(m_mutex);
    while (m_wake.wait(lock, shutdown, [this] { return m_task.has_value(); })) {
        Task task = *std::exchange(m_task, std::nullopt);
        lock.unlock();
        if (task.after.valid())
            task.after.wait();
        perform(*worker, task);
        task.workEnd.set_value();
        // End the child, which would otherwise keep its memory and the GPU while idle.
        if (m_child == Child::FreshForEachJob)
            worker.emplace();
        lock.lock();
    }
}

void Runner::perform(Worker& worker, const Task& task)
{
    std::optional<Recorder> recorder;
    if (!task.reportFile.empty())
        recorder.emplace(task.reportFile);
    const auto post = [&](const Json& event) {
        for (SharedEvent& piece : inSmallPieces(event)) {
            if (recorder)
                recorder->add(piece);
            const std::scoped_lock lock(m_mutex);
            m_events.push_back(std::move(piece));
        }
    };
    worker.run(task.request, post, task.stop);
    std::string problem = recorder ? recorder->close() : "";
    const std::scoped_lock lock(m_mutex);
    m_outcome = std::move(problem);
}

void Runner::deliver()
{
    const RunPointer run = m_current;
    bool applied = false;
    std::unique_lock lock(m_mutex);
    for (const Stopwatch slice; !m_events.empty() && slice.seconds() < deliverySliceSeconds; applied = true) {
        SharedEvent event = std::move(m_events.front());
        m_events.pop_front();
        lock.unlock();
        run->apply(*event);
        event.reset();
        lock.lock();
    }
    const bool backlog = !m_events.empty();
    const auto outcome = backlog ? std::nullopt : std::exchange(m_outcome, std::nullopt);
    lock.unlock();

    m_deliveryTimer.setInterval(backlog ? 1 : deliveryIntervalMs);
    if (applied)
        run->announce();
    if (outcome) {
        m_deliveryTimer.stop();
        m_current.reset();
        emit idle(toQt(*outcome));
    }
}

} // namespace tensorbench::ui
