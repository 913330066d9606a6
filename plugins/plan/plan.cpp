// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/plan/plan.h"

#include "core/base/errors.h"
#include "core/memory/allocator/cuda_rules.h"
#include "plugins/common/engine_job.h"
#include "plugins/plan/known_cells.h"
#include "plugins/plan/plan_report.h"
#include "plugins/plan/solver.h"

#include <algorithm>
#include <future>

namespace tensorbench::plan {
namespace {

template <typename T>
std::vector<T> distinctValues(const Job& job, const std::string& name)
{
    std::vector<T> values;
    for (const T& value : listOf<T>(job, name)) {
        if (std::ranges::count(values, value) == 0)
            values.push_back(value);
        if (values.size() > 32)
            badInput("--{} has more than 32 values. Give fewer.", name);
    }
    return values;
}

std::vector<std::optional<std::int64_t>> lengthsOf(const Job& job, const models::Sizer& model)
{
    constexpr std::int64_t usualLength = 2048;
    const memory::StepFacts step = model.stepFacts();
    if (step.imageSize == 0 && job.has("image_size"))
        job.warn("--image-size has no effect: this model gets no images.");
    if (step.task == "image") {
        if (job.has("seqs"))
            job.warn("--seqs has no effect: this model gets no text. --image-size sets its input.");
        return {std::nullopt};
    }
    const std::int64_t most = step.mostTokens > 0 ? step.mostTokens : model.traits().positions;
    const auto given = distinctValues<std::int64_t>(job, "seqs");
    if (given.empty())
        return {most > 0 ? std::min(most, usualLength) : usualLength};
    if (const std::int64_t longest = std::ranges::max(given);
        most > 0 && longest > most && !model.traits().hasLearnedPositions)
        job.warn(fmt::format("A sequence of {} tokens is longer than the {} that this model is made for{}.",
                             longest, most, step.mostTokens > 0 ? ", and is cut to that" : ""));
    return {given.begin(), given.end()};
}

void addCells(Plan& plan, const BatchQuestions& questions, const models::Traits& traits)
{
    constexpr std::size_t mostGrids = 32;
    if (plan.seqs.size() * plan.gpuCounts.size() > mostGrids)
        badInput("--seqs and --gpus ask for {} grids, and the most is {}. Give fewer.",
                 plan.seqs.size() * plan.gpuCounts.size(), mostGrids);
    for (const std::optional<std::int64_t>& seq : plan.seqs) {
        for (const std::int64_t gpus : plan.gpuCounts) {
            for (const Card& card : plan.cards.list) {
                for (const std::string& method : plan.methods) {
                    Cell& cell = plan.cells.emplace_back(Cell{&card, method, gpus, seq});
                    questions.prepare(cell);
                    if (traits.hasLearnedPositions && seq > traits.positions)
                        cell.fault =
                            fmt::format("The model has learned only {} positions.", traits.positions);
                    cell.isDone = !cell.fault.empty();
                }
            }
        }
    }
}

using Indices = std::vector<std::size_t>;

/// The open cells of one engine. Those that share traces follow each other, and old cards, which need their
/// own, come last.
Indices cellsFor(const Plan& plan, const std::function<bool(const Cell&)>& belongs)
{
    Indices indices;
    for (std::size_t index = 0; index < plan.cells.size(); ++index) {
        if (!plan.cells[index].isDone && belongs(plan.cells[index]))
            indices.push_back(index);
    }
    std::ranges::stable_sort(indices, {}, [&](std::size_t index) {
        const Cell& cell = plan.cells[index];
        const memory::Target& card = cell.card->target;
        return std::tuple(cell.seq, card.lacksBf16(), cell.method,
                          memory::lowestAlikeCapability(card.capability));
    });
    return indices;
}

/// Batch sizes first, since the recommendation needs only those.
void solve(Solver&& solver, const Indices& indices, PlanReport& report)
{
    for (const auto part : {&Solver::findBatch, &Solver::findLongestSequence}) {
        for (const std::size_t index : indices) {
            Cell cell = report.begin(index, part == &Solver::findBatch);
            (solver.*part)(cell);
            report.finish(index, std::move(cell));
        }
    }
}

void solveInPython(const Job& job, const BatchQuestions& questions, const Indices& indices,
                   PlanReport& report)
{
    if (indices.empty())
        return;
    std::unique_ptr<models::Sizer> model;
    try {
        model = openSizerInPython(job, questions.source(), questions.options());
    } catch (const BadInput& fault) {
        for (const std::size_t index : indices) {
            Cell cell = report.begin(index, true);
            cell.isUnknown = true;
            cell.fault = fmt::format("This needs the Python engine. {}", fault.what());
            report.finish(index, std::move(cell));
        }
        return;
    }
    solve({job, questions, *model}, indices, report);
}

void makePlan(Job& job)
{
    Plan plan{.cards = cardsOf(job),
              .methods = distinctValues<std::string>(job, "methods"),
              .gpuCounts = distinctValues<std::int64_t>(job, "gpus")};
    if (job.get<std::string>("shard") != "auto" && std::ranges::max(plan.gpuCounts) == 1)
        job.warn("--shard has no effect on one GPU.");
    const BatchQuestions questions(job);
    const auto model = openJobSizer(job, questions.source(), questions.options());
    plan.step = model->stepFacts();
    plan.seqs = lengthsOf(job, *model);
    addCells(plan, questions, model->traits());
    job.summary("parameter_count", model->traits().parameterCount);
    job.summary("task", plan.step.task);

    const bool isNative = model->traits().engine == models::Engine::Native;
    const auto needsOtherEngine = [&](const Cell& cell) { return isNative && cell.recipe.needsPython; };
    if (std::ranges::any_of(plan.cells, needsOtherEngine))
        job.summary("engine",
                    std::ranges::all_of(plan.cells, needsOtherEngine) ? "python" : "native and python");
    const KnownCells known(questions, plan.cells);
    const Indices own = cellsFor(plan, std::not_fn(needsOtherEngine));
    const Indices others = cellsFor(plan, needsOtherEngine);
    PlanReport report(job, questions, plan);
    // The native engine's cells are found while Python imports its libraries.
    auto python = std::async(std::launch::async, [&] { solveInPython(job, questions, others, report); });
    solve({job, questions, *model}, own, report);
    python.get();
    known.remember();
    report.conclude();
}

} // namespace
} // namespace tensorbench::plan

TENSORBENCH_PLUGIN(tensorbench::plan::makePlan)
