// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/job/tasks.h"

#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/job/catalog.h"
#include "core/job/parameters.h"
#include "core/job/worker.h"

#include <mutex>
#include <thread>

namespace tensorbench {
namespace {

class TaskGroup {
public:
    TaskGroup(const Job& job, const TaskSettings& settings, TaskWork& work)
        : m_job(job), m_settings(settings), m_work(work), m_alive(settings.count)
    {
        const Json cluster = job.find<Json>("cluster").value_or(Json::object());
        m_command =
            cluster.value("command", std::vector<std::string>{programFolder() / "tensorbench", "worker"});
        const Manifest tool = requireTool(settings.tool);
        m_greeting = {settings.tool, resolveParameters(tool, Json::object()), cluster.value("name", "")};
        m_request = {settings.tool, resolveParameters(tool, settings.parameters), m_greeting.target};
    }

    void run()
    {
        std::vector<std::jthread> threads;
        guarded([&] {
            for (int task = 0; task < m_settings.count; ++task)
                threads.emplace_back(&TaskGroup::serve, this, task);
        });
        while (!m_stop.stop_requested()) {
            std::this_thread::sleep_for(std::chrono::milliseconds(30));
            guarded([&] {
                const bool isOver = m_job.stopRequested() || m_alive == 0 || m_work.isFinished();
                m_work.tick();
                if (isOver)
                    m_stop.request_stop();
            });
        }
        threads.clear();
        if (m_failure)
            std::rethrow_exception(m_failure);
    }

private:
    /// Runs under the lock. The first failure stops all tasks.
    template <typename Action>
    void guarded(const Action& action)
    {
        const std::scoped_lock lock(m_mutex);
        try {
            action();
        } catch (const std::exception&) {
            m_failure = m_failure ? m_failure : std::current_exception();
            m_stop.request_stop();
        }
    }

    void serve(int task)
    {
        Worker worker(m_command);
        bool isWell = perform(task, worker, m_greeting, m_settings.greeting);
        while (isWell) {
            Json assignment;
            guarded([&] { assignment = m_stop.stop_requested() ? Json() : m_work.assign(task); });
            if (!assignment.is_null()) {
                isWell = perform(task, worker, m_request, assignment);
                continue;
            }
            std::unique_lock lock(m_mutex);
            isWell = m_work.keepsIdleTasks() && !m_stop.stop_requested();
            lock.unlock();
            if (isWell)
                std::this_thread::sleep_for(std::chrono::milliseconds(50));
        }
        guarded([&] { --m_alive; });
    }

    bool perform(int task, Worker& worker, const JobRequest& request, const Json& assignment)
    {
        bool isWell = false;
        const auto receive = [&](const Json& event) {
            const Json& kind = event.at("event");
            if (kind == "summary")
                m_work.receive(task, event.at("key").get<std::string>(), event.at("value"));
            else if (kind == "log" && &request == &m_greeting)
                m_job.log(fmt::format("Task {}: {}", task + 1, event.at("text").get<std::string>()));
            else if (kind == "finished")
                isWell = conclude(task, event);
        };
        worker.run(request, [&](const Json& event) { guarded([&] { receive(event); }); }, m_stop.get_token(),
                   {{"assignment", assignment}});
        return isWell;
    }

    bool conclude(int task, const Json& finished)
    {
        if (finished.at("status") == "ok")
            return true;
        if (m_stop.stop_requested())
            return false;
        const std::string error = finished.value("error", "");
        if (finished.at("status") == "bad_input")
            badInput("Task {}: {}", task + 1, error);
        m_job.warn(fmt::format("Task {} was lost. {}", task + 1, error));
        m_work.lose(task);
        return false;
    }

    const Job& m_job;
    const TaskSettings& m_settings;
    TaskWork& m_work;
    std::vector<std::string> m_command;
    JobRequest m_greeting;
    JobRequest m_request;
    std::stop_source m_stop;
    std::mutex m_mutex;
    int m_alive;
    std::exception_ptr m_failure;
};

} // namespace

bool runsTasksOnCluster(const Job& job)
{
    return job.has("cluster");
}

void runTasks(const Job& job, const TaskSettings& settings, TaskWork& work)
{
    TaskGroup(job, settings, work).run();
}

} // namespace tensorbench
