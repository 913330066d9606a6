// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/errors.h"
#include "core/base/machine.h"
#include "core/base/units.h"
#include "core/growth/tensor_list.h"
#include "core/growth/verification.h"
#include "core/model/native/device.h"
#include "plugins/common/model_job.h"
#include "plugins/grow/grow_job.h"

#include <array>

namespace tensorbench::growth {
namespace {

using models::Use;

/// The weights alone, in fp32: two models side by side, then one with its gradients, or with Adam's moments.
void requireMemory(const Job& job, const GrowJob& growth)
{
    const std::int64_t copies = job.has("train_steps") ? 4 : 2;
    const auto needed = static_cast<double>(copies * 4 * parameterCount(growth.grown().shape));
    const auto available = static_cast<double>(availableMemoryBytes());
    if (chooseDevice(job.get<std::string>("device")).is_cpu() && needed > available)
        badInput(
            "Checking the grown model takes at least {} of memory, and {} is free. Leave out --verify and "
            "--train-steps, which growth itself does not need, or use a larger machine.",
            formatBytes(needed), formatBytes(available));
}

ValidationSet validationSetFor(const Job& job, const BaseModel& base)
{
    DataChoice choice = dataChoice(job);
    constexpr const char* tinyLiquidData = "data/valid.bin";
    if (!choice.path && base.shape.isTinyLiquid() && std::filesystem::exists(tinyLiquidData)) {
        choice.path = tinyLiquidData;
        job.warn(fmt::format("No data was given, so this uses {}.", tinyLiquidData));
    }
    return openValidationSet(job, choice, base.source, base.shape.vocabulary);
}

std::unique_ptr<models::Model> openChecked(const Job& job, const ModelSource& source, Use use)
{
    return openJobModel(job, source, modelOptions(job, use));
}

WindowScore compareLosses(const Job& job, models::Model& before, const ModelSource& grown,
                          const ValidationSet& set)
{
    job.table("windows", "Validation windows",
              {{"window", "", "Window"},
               {"start", "", "First token"},
               {"loss_before", "nats", "Before"},
               {"loss_after", "nats", "After"},
               {"max_logit_error", "", "Largest logit change"}});
    job.table("losses", "Validation loss", {{"model", "", "Model"}, {"loss", "nats", "Loss"}});
    job.chart({"windows",
               "line",
               "Validation loss per window",
               "windows",
               "window",
               {"loss_before", "loss_after"},
               "",
               {{"dashed", Json::array({"loss_after"})}, {"y_title", "Loss"}}});
    job.chart({"losses", "bar", "Validation loss before and after", "losses", "model", {"loss"}});

    const auto after = openChecked(job, grown, Use::Scoring);
    const Windows& windows = set.windows;
    WorkMeter meter(job, "Comparing the losses", std::ssize(windows.starts) * windows.rows * windows.length);
    WindowScore total{.losses = {0, 0}};
    for (std::size_t window = 0; window < windows.starts.size(); ++window) {
        const WindowScore score = scoreWindow(std::array{&before, after.get()}, set, window,
                                              [&](std::int64_t tokens) { meter.advance(tokens); });
        job.row("windows",
                {window + 1, windows.starts[window], score.losses[0], score.losses[1], score.maxLogitError});
        for (std::size_t model = 0; model < 2; ++model)
            total.losses[model] += score.losses[model] / static_cast<double>(windows.starts.size());
        total.maxLogitError = largerError(total.maxLogitError, score.maxLogitError);
    }
    job.row("losses", {"before", total.losses[0]});
    job.row("losses", {"after", total.losses[1]});
    job.headline({"loss_before", "nats", "Loss before"}, total.losses[0]);
    job.headline({"loss_after", "nats", "Loss after"}, total.losses[1]);
    job.headline({"max_logit_error", "", "Largest logit change"}, total.maxLogitError);
    return total;
}

/// Any rounding may flip a router's choice between two experts that nearly tie, which moves that token's
/// logits by much more. New layers alone round nothing, and new experts are all alike.
bool mayReroute(const Shape& before, const Shape& after)
{
    return before.experts > 0 && (after.width != before.width || after.mlp != before.mlp ||
                                  after.heads != before.heads || after.kvHeads != before.kvHeads);
}

/// Why the grown model does not count as unchanged.
std::optional<std::string> exceededTolerance(const Job& job, const WindowScore& score, const GrowJob& growth)
{
    constexpr double usualLogitTolerance = 0.01;
    const bool reroutes = mayReroute(growth.base().shape, growth.grown().shape);
    const auto tolerance = job.get<double>("tolerance");
    const double logitTolerance =
        job.find<double>("logit_tolerance")
            .value_or(reroutes || growth.grown().isRounded ? INFINITY : usualLogitTolerance);
    job.summary("tolerance", tolerance);
    job.summary("logit_tolerance", logitTolerance);

    const double change = std::abs(score.losses[1] - score.losses[0]);
    if (std::isnan(change) || change > tolerance)
        return fmt::format("the validation loss moved from {:.6f} to {:.6f}, past the tolerance of {:g}",
                           score.losses[0], score.losses[1], tolerance);
    if (std::isnan(score.maxLogitError) || score.maxLogitError > logitTolerance)
        return fmt::format("a logit moved by {:.3g}, past the tolerance of {:g}", score.maxLogitError,
                           logitTolerance);
    if (reroutes && !job.has("logit_tolerance") && score.maxLogitError > usualLogitTolerance)
        job.warn(
            fmt::format("A logit moved by {:.3g} though the loss held. Rounding does that to a token whose "
                        "router finds two experts nearly tied. --logit-tolerance makes it a failure.",
                        score.maxLogitError));
    return std::nullopt;
}

std::size_t reportDeadTensors(const Job& job, const ModelSource& grown, const ValidationSet& set)
{
    const auto copy = openChecked(job, grown, Use::Training);
    job.progress(-1, "Looking for tensors that cannot learn");
    const std::set<std::string> dead = findDeadTensors(*copy, set);
    job.summary("dead_tensors", dead.size());
    job.table("dead_tensors", "Tensors that get no gradient", {{"tensor", "", "Tensor"}});
    for (const std::string& name : dead)
        job.row("dead_tensors", {name});
    if (!dead.empty())
        job.warn(fmt::format("{} tensors get no gradient and will never train, such as {}.", dead.size(),
                             *dead.begin()));
    return dead.size();
}

/// Returns the final losses as a clause of the answer.
std::string compareTraining(const Job& job, const ModelSource& base, const ModelSource& grown,
                            const ModelData& data, ValidationSet validation)
{
    constexpr std::size_t mostWindows = 4;
    validation.windows.starts.resize(std::min(mostWindows, validation.windows.starts.size()));
    const TrainingPlan plan{.steps = job.get<std::int64_t>("train_steps"),
                            .rows = job.get<std::int64_t>("batch_size"),
                            .length = job.get<std::int64_t>("seq"),
                            .rate = job.get<double>("train_lr"),
                            .seed = job.get<std::uint64_t>("seed")};
    job.table("training", "Training",
              {{"model", "", "Model"},
               {"step", "", "Step"},
               {"seconds", "s", "Training time"},
               {"val_loss", "nats", "Validation loss"}});
    job.chart(
        {"training_steps", "line", "Validation loss by step", "training", "step", {"val_loss"}, "model"});
    job.chart(
        {"training_time", "line", "Validation loss by time", "training", "seconds", {"val_loss"}, "model"});

    const ModelSource fresh{.name = "a fresh model", .document = grown.completedDocument()};
    WorkMeter meter(job, "Training three models in turn", 3 * plan.steps);
    std::vector<std::string> results;
    for (const auto& contender : {std::pair{"grown", &grown}, {"ungrown", &base}, {"fresh", &fresh}}) {
        const auto model = openChecked(job, *contender.second, Use::Training);
        double loss = 0;
        trainAndValidate(
            *model, plan, data, validation, [&](std::int64_t steps) { meter.advance(steps); },
            [&](const TrainingPoint& point) {
                job.row("training", {contender.first, point.step, point.seconds, point.loss});
                loss = point.loss;
            });
        job.summary(fmt::format("trained_loss_{}", contender.first), loss);
        results.push_back(fmt::format("{:.4f} {}", loss, contender.first));
    }
    return fmt::format(" (the loss after {} steps is {}, {} and {})", plan.steps, results[0], results[1],
                       results[2]);
}

void growChecked(Job& job)
{
    useThreads(std::min(job.get<int>("threads"), useThreads(std::nullopt)));
    if (job.has("train_steps") != job.has("train_data"))
        badInput("--train-steps and --train-data go together. Give both to compare training, or neither.");
    GrowJob growth(job);
    const ModelSource& base = growth.base().source;
    requireMemory(job, growth);
    const ValidationSet validation = validationSetFor(job, growth.base());
    std::optional<ModelData> trainingData;
    if (job.has("train_data"))
        trainingData = openData(job, dataChoice(job, "train_data"), base, growth.base().shape.vocabulary,
                                job.get<std::int64_t>("seq") + 1);
    growth.reserveOutput();
    // Opened first, so that a base which cannot run with these flags is refused before anything is written.
    auto before = openChecked(job, base, Use::Scoring);
    ModelSource grown = findModel(growth.stage().string());
    grown.name = "the grown model";

    std::string verdict;
    if (job.get<bool>("verify")) {
        const WindowScore score = compareLosses(job, *before, grown, validation);
        before.reset();
        const auto excess = exceededTolerance(job, score, growth);
        const std::size_t dead = reportDeadTensors(job, grown, validation);
        if (excess && job.get<std::string>("init") == "exact") {
            job.summary("output", nullptr);
            job.answer(fmt::format("Nothing was saved: {}.", *excess));
            job.failCheck(fmt::format("The grown model differs from its base: {}.", *excess));
            return;
        }
        verdict = excess ? fmt::format(", which moved the loss from {:.4f} to {:.4f}", score.losses[0],
                                       score.losses[1])
                         : fmt::format(" with the loss unchanged at {:.4f}", score.losses[1]);
        if (dead > 0)
            verdict += fmt::format(" and {} tensors that cannot learn", dead);
    }
    before.reset();
    // Saved before the training, which may be long and cancelled.
    grown = findModel(growth.commit(verdict).string());
    if (trainingData)
        growth.answer(verdict + compareTraining(job, base, grown, *trainingData, validation));
}

} // namespace
} // namespace tensorbench::growth

TENSORBENCH_PLUGIN(tensorbench::growth::growChecked)
