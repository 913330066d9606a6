// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/errors.h"
#include "core/base/input_file.h"
#include "core/base/machine.h"
#include "core/model/native/device.h"
#include "core/overfit/reference_model.h"
#include "plugins/common/model_job.h"
#include "plugins/overfit/overfit_report.h"
#include "plugins/overfit/sweep_report.h"

namespace tensorbench {
namespace {

using overfit::CharacterText;

constexpr std::int64_t defaultBatchSize = 4;
/// Attention is quadratic in it, and generation cubic.
constexpr std::int64_t longestText = 4096;
/// Parameters times tokens. Below this, threads cost more time than they save.
constexpr std::int64_t tinyWork = 50'000'000;

/// The reference transformer, whose first weights and recipe are fixed, runs in the native engine only.
bool isReference(const Job& job)
{
    return !job.has("model") && !job.has("script") && job.get<std::string>("engine") != "python";
}

models::ModelOptions optionsFor(const Job& job, models::Use use, const CharacterText& text)
{
    const std::map<std::string, models::Task> tasks{
        {"auto", models::Task::Detect}, {"language", models::Task::Language}, {"other", models::Task::Other}};
    models::ModelOptions options = modelOptions(job, use);
    options.seq = text.positions();
    options.task = tasks.at(job.get<std::string>("task"));
    options.weightCopies = 4; // Weights, gradients and Adam's two moments.
    return options;
}

/// Keeps only the architecture, for a model that gets fresh weights.
void dropWeights(ModelSource& source)
{
    source.document = source.completedDocument();
    source.document.erase("quantization_config");
    source.checkpoint.reset();
}

/// Whether the model is a config or on the Hub, and cannot train in the free memory. Downloads no weights.
bool needsShallowCopy(const Job& job, const CharacterText& text)
{
    if (job.has("script") || !job.has("model"))
        return false;
    const auto name = job.get<std::string>("model");
    const models::ModelOptions options = optionsFor(job, models::Use::Sizing, text);
    std::error_code ignored;
    const bool isOnHub = isHubName(name) && !std::filesystem::exists(name, ignored);
    job.progress(-1, "Opening " + name);
    ModelSource source = findModel(
        name, listOf<std::string>(job, "override"), isOnHub ? WeightsUse::None : WeightsUse::IfPresent,
        HubAccess{.context = options.context, .needsCode = options.trustRemoteCode});
    if (source.checkpoint)
        return false;
    dropWeights(source);
    return models::bytesNeeded(models::openSizer(source, options)->traits(), options) >
           static_cast<double>(availableMemoryBytes());
}

ModelSource sourceOf(const Job& job, const CharacterText& text, bool needsWeights)
{
    const auto overrides = listOf<std::string>(job, "override");
    ModelSource source;
    if (job.has("model")) {
        source = findJobModel(job, job.get<std::string>("model"), overrides,
                              needsWeights ? WeightsUse::IfPresent : WeightsUse::None);
        if (!needsWeights)
            dropWeights(source);
    } else {
        if (!job.has("script"))
            source = {.name = "The reference transformer",
                      .document = overfit::referenceConfig(text.alphabetSize())};
        overrideConfig(overrides, source);
    }
    if (job.has("script")) {
        source.document = source.completedDocument();
        source.document.emplace("vocab_size", text.alphabetSize());
        source.document["seq"] = text.positions();
    }
    return source;
}

std::unique_ptr<models::Model> openSubject(const Job& job, const CharacterText& text)
{
    useThreads(job.find<int>("threads"));
    models::ModelOptions options = optionsFor(job, models::Use::Training, text);
    options.shallow = job.get<bool>("shallow") || needsShallowCopy(job, text);
    const ModelSource source = sourceOf(job, text, !options.shallow || job.has("script"));
    if (!job.has("threads"))
        options.singleThreadedUpTo = tinyWork / text.positions();
    if (isReference(job)) {
        options.engine = models::Engine::Native;
        options.freshWeights = [seed = options.seed](const ModelConfig& config) {
            return overfit::referenceWeights(config, seed);
        };
        if (options.device == "auto" && parameterCount(source.config()) * text.positions() < tinyWork)
            options.device = "cpu";
    }
    auto model = openJobModel(job, source, options);
    if (model->traits().engine == models::Engine::Python)
        useThreads(1); // Leave the cores to Python.
    return model;
}

overfit::TrainingOptions trainingOptions(const Job& job)
{
    overfit::TrainingOptions options{.reference = isReference(job),
                                     .rate = job.find<double>("lr"),
                                     .steps = job.find<std::int64_t>("steps"),
                                     .threshold = job.find<double>("threshold")};
    if (const auto name = job.get<std::string>("optimizer"); name != "auto")
        options.method = name == "adam" ? models::Method::Adam : models::Method::GradientDescent;
    return options;
}

void runSweep(const Job& job, const overfit::Subject& subject, const overfit::Run& run)
{
    auto rates = job.find<std::vector<double>>("sweep_rates").value_or(std::vector<double>{});
    if (rates.empty() && !job.find<bool>("sweep").value_or(false))
        return;
    if (!run.optimizer.rate) {
        job.warn("There is no sweep: the script's train_step shows no optimizer whose rate could be set.");
        return;
    }
    if (rates.empty())
        rates = overfit::ratesAround(*run.optimizer.rate > 0 ? *run.optimizer.rate : 1e-3);
    SweepReport report(job, rates, run.fit.threshold);
    overfit::sweep(subject, trainingOptions(job), run, rates, report);
}

void runOverfit(Job& job)
{
    const CharacterText text(decodeText(job.get<std::string>("text")));
    if (text.positions() >= longestText)
        badInput("--text: it has {} characters. Give at most {}; a sentence is enough.", text.ids().size(),
                 longestText);
    const auto model = openSubject(job, text);
    const overfit::Subject subject(*model, text, job.get<std::int64_t>("batch_size"),
                                   [&] { job.throwIfStopped(); });

    if (subject.isLanguageModel() && job.has("model") &&
        job.get<std::int64_t>("batch_size") != defaultBatchSize)
        job.warn("--batch-size has no effect on a language model, whose batch is the text.");
    OverfitReport report(job, subject);
    const auto skipped = job.find<std::set<std::string>>("skip").value_or(std::set<std::string>{});
    const overfit::Diagnosis diagnosis = overfit::diagnose(subject, trainingOptions(job), skipped, report);
    report.conclude(diagnosis);
    runSweep(job, subject, diagnosis.run);
}

} // namespace
} // namespace tensorbench

TENSORBENCH_PLUGIN(tensorbench::runOverfit)
