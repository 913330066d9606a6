// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/tree/slice_tasks.h"

#include "core/base/atomic_output.h"
#include "core/base/errors.h"
#include "core/base/input_file.h"
#include "core/base/installation.h"
#include "core/base/json_text.h"
#include "core/base/stopwatch.h"
#include "core/contraction/files/plan_json.h"
#include "core/contraction/slice_ledger.h"
#include "core/contraction/timing/contract.h"
#include "core/contraction/tree_limits.h"
#include "plugins/tree/task_roster.h"

#include <ATen/ops/empty.h>

#include <cstring>

namespace tensorbench::contraction {
namespace {

/// A task sends the sum of its slices about this often, which is the most that its end can cost beyond the
/// slice under way.
constexpr double secondsPerSum = 0.5;

std::size_t valuesPerElement(const ElementType& type)
{
    return type.name.starts_with("complex") ? 2 : 1;
}

class SliceWork : public TaskWork {
public:
    SliceWork(const Job& job, const Study& study, SliceLedger& ledger, std::filesystem::path record)
        : m_job(job),
          m_plan(planToJson(study.tree)),
          m_ledger(ledger),
          m_record(std::move(record)),
          m_roster(job),
          m_finished(job.get<std::size_t>("tasks"))
    {
    }

    /// Ranges shrink as the work runs out, so that the tasks end together.
    Json assign(int task) override
    {
        const auto [first, count] = m_ledger.lend(task, 2 * static_cast<int>(m_finished.size()));
        return count == 0 ? Json()
                          : Json{{"kind", "slices"}, {"plan", m_plan}, {"first", first}, {"count", count}};
    }

    void receive(int task, const std::string& key, const Json& value) override
    {
        if (key == "greeting")
            m_roster.admit(task, value);
        else if (key == "sum")
            m_finished[task] += m_ledger.add(task, value);
    }

    void lose(int task) override
    {
        m_roster.lose(task);
        m_ledger.reclaim(task);
    }

    bool keepsIdleTasks() const override { return true; }
    bool isFinished() const override { return m_ledger.isComplete(); }

    void tick() override
    {
        // Writing a large sum takes at most a tenth of the time.
        if (m_sinceSaved.seconds() > std::max(0.2, 10 * m_secondsToSave) || m_job.stopRequested()) {
            save();
            m_job.progress(static_cast<double>(m_ledger.finished()) / static_cast<double>(m_ledger.slices()),
                           fmt::format("{} of {} slices, {} of {} tasks running", m_ledger.finished(),
                                       m_ledger.slices(), m_roster.running(), m_finished.size()));
        }
    }

    void save()
    {
        m_sinceSaved.restart();
        if (std::exchange(m_savedSlices, m_ledger.finished()) == m_ledger.finished())
            return;
        writeFileAtomically(m_record, Json{{"plan", m_plan}, {"ledger", m_ledger.toJson()}}.dump());
        m_secondsToSave = m_sinceSaved.seconds();
    }

    void report() const
    {
        m_roster.report("tasks", "Tasks of the contraction", {"slices", "", "Slices finished"},
                        [&](int task) { return m_finished[task]; });
    }

private:
    const Job& m_job;
    Json m_plan;
    SliceLedger& m_ledger;
    std::filesystem::path m_record;
    TaskRoster m_roster;
    std::vector<std::int64_t> m_finished;
    std::int64_t m_savedSlices = -1;
    Stopwatch m_sinceSaved;
    double m_secondsToSave = 0;
};

} // namespace

SliceRecord::SliceRecord(const Job& job, const Tree& given, const std::vector<at::Tensor>& inputs,
                         const ElementType& type)
{
    const std::hash<std::string_view> hash;
    Json identity = Json::array({planToJson(given), type.name});
    for (const char* name : {"optimize", "moves", "minimize", "target", "max_width", "max_memory", "seed"})
        identity.push_back(job.parameters().value(name, Json()));
    for (const at::Tensor& input : inputs)
        identity.push_back(hash({static_cast<const char*>(input.const_data_ptr()), input.nbytes()}));
    m_path = userDataFolder() / "slices" / fmt::format("{:016x}.json", hash(identity.dump()));
    if (std::error_code ignored; !std::filesystem::exists(m_path, ignored))
        return;
    try {
        Json document = parseJson(InputFile(m_path).read()).value_or(Json::object());
        m_tree = withJsonPlan(given, document.at("plan"));
        m_ledger = std::move(document.at("ledger"));
    } catch (const std::exception& damage) {
        refuse(damage);
    }
}

void SliceRecord::refuse(const std::exception& damage) const
{
    badInput("{}: this record of finished slices is damaged ({}). Delete it to start afresh.",
             m_path.string(), plainMessage(damage));
}

void requireSmallResult(const Tree& tree)
{
    if (const Count elements = sizeOf(tree.network.output, projected(tree).sizes);
        elements > limits::resultOfTasks)
        badInput("The result has {} elements, and tasks can add up {}. Contract it without --tasks.",
                 decimal(elements), limits::resultOfTasks);
}

at::Tensor contractInTasks(const Job& job, const Study& study, const ElementType& type,
                           const SliceRecord& record)
{
    if (study.analysis.slices > limits::slicesOfTasks)
        badInput("The tree has {} slices, more than any cluster can contract. Improve it with --optimize.",
                 scientific(study.analysis.slices, 1));
    const std::vector<std::int64_t> sizes = projected(study.tree).sizes;
    std::vector<std::int64_t> shape;
    for (const Label label : study.tree.network.output)
        shape.push_back(sizes[label]);
    const at::Tensor result = at::empty(
        shape, at::TensorOptions().dtype(valuesPerElement(type) == 2 ? at::kComplexDouble : at::kDouble));

    SliceLedger ledger(study.analysis.slices.convert_to<std::int64_t>(), result.nbytes() / sizeof(double));
    try {
        if (record.tree())
            ledger.restore(record.ledger());
    } catch (const std::exception& damage) {
        record.refuse(damage);
    }
    job.summary("slices_resumed", ledger.finished());
    job.log(record.tree()
                ? fmt::format("Continuing with the tree of an earlier run, which finished {} of {} slices. "
                              "To start afresh, delete {}.",
                              ledger.finished(), ledger.slices(), record.path().string())
                : fmt::format("Finished slices are recorded in {}.", record.path().string()));

    TaskSettings settings = taskSettings(job, {"tensors", "device", "memory_limit"});
    settings.parameters.update({{"contract", true}, {"dtype", type.name}});
    SliceWork work(job, study, ledger, record.path());
    work.save();
    if (!ledger.isComplete())
        runTasks(job, settings, work);
    work.save();
    work.report();
    job.summary("slices_finished", ledger.finished());
    job.throwIfStopped();
    if (!ledger.isComplete())
        runFailed(
            "Every task was lost. {} of {} slices are recorded: run the same command again for the rest.",
            ledger.finished(), ledger.slices());
    std::memcpy(result.mutable_data_ptr(), ledger.sum().data(), result.nbytes());
    return result;
}

void contractAsTask(const Job& job, const Study& study, const std::vector<at::Tensor>& inputs)
{
    const Json& assignment = job.parameters().at("assignment");
    SliceRange batch{assignment.at("first").get<std::int64_t>(), 1};
    const std::int64_t end = batch.first + assignment.at("count").get<std::int64_t>();
    while (batch.first < end) {
        const Stopwatch stopwatch;
        at::Tensor sum = contractSlices(study.tree, study.analysis, inputs, batch.first, batch.count,
                                        [&] { job.throwIfStopped(); });
        sum = sum.to(at::kCPU).to(sum.is_complex() ? at::kComplexDouble : at::kDouble).contiguous();
        const double computing = stopwatch.seconds();
        job.summary("sum", sumToJson(batch, {static_cast<const double*>(sum.const_data_ptr()),
                                             sum.nbytes() / sizeof(double)}));
        const double sending = stopwatch.seconds() - computing;
        batch.first += batch.count;
        batch.count = std::min(batch.count * (computing < std::max(secondsPerSum / 2, 5 * sending) ? 2 : 1),
                               end - batch.first);
    }
}

} // namespace tensorbench::contraction
