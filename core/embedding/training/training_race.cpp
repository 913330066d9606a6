// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/training/training_race.h"

#include "core/embedding/tables/quantisation.h"
#include "core/embedding/training/step_check.h"

#include <algorithm>
#include <functional>

namespace tensorbench::embedding {
namespace {

constexpr std::size_t warmingLookups = 250'000;

template <typename Range, typename Projection>
double medianBy(const Range& items, Projection projection)
{
    std::vector<double> values(items.size());
    std::ranges::transform(items, values.begin(), projection);
    return quantile(std::move(values), 0.5);
}

TrainingStanding standingOfRun(std::span<const StepSeconds> steps)
{
    TrainingStanding run{
        .median = medianBy(steps, &StepSeconds::total),
        .parts = {medianBy(steps, &StepSeconds::forward), medianBy(steps, &StepSeconds::backward)}};
    for (const StepSeconds& step : steps) {
        run.mean += step.total() / static_cast<double>(steps.size());
        run.meanForward += step.forward / static_cast<double>(steps.size());
    }
    return run;
}

TrainingStanding standingOfRuns(std::span<const TrainingStanding> runs, bool areEven)
{
    TrainingStanding all{.median = medianBy(runs, &TrainingStanding::median),
                         .parts = {medianBy(runs, [](const auto& run) { return run.parts.forward; }),
                                   medianBy(runs, [](const auto& run) { return run.parts.backward; })},
                         .fastest = std::ranges::min(runs, {}, &TrainingStanding::median).median,
                         .slowest = std::ranges::max(runs, {}, &TrainingStanding::median).median};
    for (const TrainingStanding& run : runs) {
        all.mean += run.mean / static_cast<double>(runs.size());
        all.meanForward += run.meanForward / static_cast<double>(runs.size());
    }
    if (!areEven) {
        all.median = all.mean;
        all.parts = {all.meanForward, all.mean - all.meanForward};
    }
    return all;
}

/// The batches that warm the caches, followed by the `timed` ones.
std::vector<Batch> drawTrainingRun(const RequestSource& requests, int timed, const Heartbeat& heartbeat)
{
    std::vector<Batch> batches;
    const auto draw = [&] {
        heartbeat();
        return batches.emplace_back(requests()).indices.size();
    };
    for (std::size_t lookups = 0; lookups < warmingLookups && std::ssize(batches) < timed;)
        lookups += draw();
    for (int batch = 0; batch < timed; ++batch)
        draw();
    return batches;
}

} // namespace

TrainingResult raceTrainers(const TrainingProblem& problem, Trainer& ours, Trainer* rival,
                            const RequestSource& requests, const RaceRules& rules,
                            const RunObserver& observer, const Heartbeat& heartbeat)
{
    Random orders(rules.seed);
    Random gradients(~rules.seed);
    TrainingResult result;
    std::vector<TrainingStanding> ourRuns;
    std::vector<TrainingStanding> rivalRuns;
    std::vector<double> timedLookups;
    for (int run = 0; run < rules.warmupRuns + rules.testRuns; ++run) {
        const std::vector<Batch> batches = drawTrainingRun(requests, rules.batchesPerRun, heartbeat);
        for (const Batch& batch : batches) {
            const std::size_t drawn = result.gradient.size();
            result.gradient.resize(std::max<std::size_t>(drawn, problem.lookup.outputValues(batch)));
            drawNormalValues(gradients, std::span(result.gradient).subspan(drawn));
            if (batch.indices.size() >= result.batch.indices.size())
                result.batch = batch;
        }
        for (const Batch& batch : std::span(batches).last(run < rules.warmupRuns ? 0 : rules.batchesPerRun))
            timedLookups.push_back(static_cast<double>(batch.indices.size()));

        const auto takeTurn = [&](Trainer& trainer, std::vector<TrainingStanding>& runs) {
            const std::vector<StepSeconds> steps = trainer.train(batches, result.gradient);
            runs.push_back(standingOfRun(std::span(steps).last(rules.batchesPerRun)));
        };
        const bool rivalLeads = orders.below(2) == 0;
        if (rival != nullptr && rivalLeads)
            takeTurn(*rival, rivalRuns);
        takeTurn(ours, ourRuns);
        if (rival != nullptr && !rivalLeads)
            takeTurn(*rival, rivalRuns);
        observer(run, ourRuns.back().median);
    }

    result.gradient.resize(problem.lookup.outputValues(result.batch));
    result.hasEvenBatches = haveEvenSizes(timedLookups);
    result.ours = standingOfRuns(std::span(ourRuns).last(rules.testRuns), result.hasEvenBatches);
    result.ours.output =
        checkOutput(problem.lookup, result.batch, ours.lookUp(result.batch), Arithmetic::Float, heartbeat);
    result.ours.rows = checkStep(ours, problem, result.batch, result.gradient, Arithmetic::Float, heartbeat);
    if (rival != nullptr) {
        result.rival = standingOfRuns(std::span(rivalRuns).last(rules.testRuns), result.hasEvenBatches);
        result.rival->rows =
            checkStep(*rival, problem, result.batch, result.gradient, Arithmetic::Half, heartbeat);
    }
    return result;
}

} // namespace tensorbench::embedding
