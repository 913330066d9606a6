// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/tree/search_tasks.h"

#include "core/base/errors.h"
#include "core/contraction/files/plan_json.h"
#include "plugins/tree/task_roster.h"

namespace tensorbench::contraction {
namespace {

Json ratesToJson(const Rates& rates)
{
    return {rates.multiplyAdd, rates.element, rates.freshElement, rates.cacheLine,
            rates.copyLoop,    rates.call,    rates.elementBytes};
}

Rates ratesOfJson(const Json& document)
{
    const auto figures = document.get<std::array<double, 7>>();
    return {figures[0], figures[1], figures[2], figures[3], figures[4], figures[5], figures[6]};
}

class SearchWork : public TaskWork {
public:
    SearchWork(const Job& job, Tree start, Aim& aim, SearchMonitor& monitor)
        : m_job(job),
          m_aim(aim),
          m_monitor(monitor),
          m_roster(job),
          m_start(planToJson(start)),
          m_best{std::move(start)},
          m_bestCost(log10Cost(m_best.tree, aim.goal)),
          m_tasks(job.get<std::size_t>("tasks"))
    {
    }

    Json assign(int task) override
    {
        if (std::exchange(m_tasks[task].isAssigned, true))
            return nullptr;
        return {
            {"kind", "search"},        {"plan", m_start},           {"number", task},
            {"type", m_aim.type.name}, {"bytes", m_aim.type.bytes}, {"rates", ratesToJson(m_aim.goal.rates)}};
    }

    void receive(int task, const std::string& key, const Json& value) override
    {
        if (key == "greeting") {
            const std::optional<Processor> processor = m_roster.admit(task, value);
            if (processor && !m_hasStarted) {
                m_aim = aimOf(m_job, m_aim.type, processor);
                m_bestCost = log10Cost(m_best.tree, m_aim.goal);
            }
            m_hasStarted = true;
        } else if (key == "plan") {
            offer(task, withJsonPlan(m_best.tree, value));
        } else if (key == "state") {
            m_tasks[task].progress = value.at("progress").get<double>();
            const auto attempts = value.at("attempts").get<std::int64_t>();
            m_best.attempts += attempts - std::exchange(m_tasks[task].attempts, attempts);
        } else if (key == "outcome") {
            m_tasks[task].progress = 1;
            m_best.isOptimal |= value.at("optimal").get<bool>();
            m_best.seconds = value.at("seconds").get<double>();
            m_hasResult = true;
        }
    }

    void lose(int task) override
    {
        m_roster.lose(task);
        m_tasks[task].progress = 1;
    }

    bool keepsIdleTasks() const override { return false; }
    bool isFinished() const override { return m_best.isOptimal; }

    void tick() override
    {
        if (m_hasStarted)
            show(m_job.stopRequested());
        else
            m_job.progress(-1, "waiting for a task to start");
    }

    SearchOutcome finish()
    {
        show(true);
        const Objective objective = m_aim.goal.objective;
        m_roster.report("search_tasks", "Tasks of the search", costColumn(objective), [&](int task) {
            const double cost = m_tasks[task].cost;
            return cost == unlimited ? Json()
                                     : Json(objective == Objective::Time ? std::pow(10, cost) : cost);
        });
        if (!m_hasResult && !m_job.stopRequested())
            runFailed("Every task of the search was lost. The best tree so far is kept.");
        return std::move(m_best);
    }

private:
    struct Task {
        bool isAssigned = false;
        double progress = 0;
        std::int64_t attempts = 0;
        double cost = unlimited;
    };

    /// A tie goes to the lower task, so that the order in which tasks finish does not matter.
    void offer(int task, Tree tree)
    {
        const double cost = m_tasks[task].cost = log10Cost(tree, m_aim.goal);
        if (std::pair(cost, task) <= std::pair(m_bestCost, m_bestTask)) {
            m_best.tree = std::move(tree);
            m_bestCost = cost;
            m_bestTask = task;
        }
    }

    void show(bool isLast)
    {
        double progress = 0;
        for (const Task& task : m_tasks)
            progress += task.progress / static_cast<double>(m_tasks.size());
        m_monitor.update(progress, m_bestCost, m_best.attempts, [&] { return m_best.tree; }, isLast);
    }

    const Job& m_job;
    Aim& m_aim;
    SearchMonitor& m_monitor;
    TaskRoster m_roster;
    Json m_start;
    SearchOutcome m_best;
    double m_bestCost;
    int m_bestTask = -1;
    std::vector<Task> m_tasks;
    bool m_hasStarted = false;
    bool m_hasResult = false;
};

} // namespace

SearchOutcome searchInTasks(const Job& job, Tree start, Aim& aim, SearchMonitor& monitor)
{
    TaskSettings settings = taskSettings(job, {"optimize", "moves", "minimize", "max_width", "max_memory"});
    if (measuresProcessor(job))
        settings.greeting["measure_cores"] =
            settings.parameters.value("threads", std::numeric_limits<int>::max());
    SearchWork work(job, std::move(start), aim, monitor);
    runTasks(job, settings, work);
    return work.finish();
}

void searchAsTask(const Job& job)
{
    const Json& assignment = job.parameters().at("assignment");
    const ElementType type{assignment.at("type").get<std::string>(),
                           assignment.at("bytes").get<std::int64_t>()};
    SearchSettings settings = searchSettings(job, aimOf(job, type, Processor()).goal);
    settings.goal.rates = ratesOfJson(assignment.at("rates"));
    settings.seed += assignment.at("number").get<std::uint64_t>();
    SearchMonitor monitor(job, settings.goal.objective,
                          [&](const Tree& best) { job.summary("plan", planToJson(best)); });
    monitor.onUpdate = [&](double progress, std::int64_t attempts) {
        job.summary("state", {{"progress", progress}, {"attempts", attempts}});
    };
    const SearchOutcome outcome =
        searchHere(job, withJsonPlan(openTree(job).tree, assignment.at("plan")), settings, monitor);
    job.summary("plan", planToJson(outcome.tree));
    job.throwIfStopped();
    job.summary("outcome", {{"optimal", outcome.isOptimal}, {"seconds", outcome.seconds}});
}

} // namespace tensorbench::contraction
