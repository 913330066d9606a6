// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/memory/allocator/cards.h"
#include "core/memory/recipes/recipe.h"
#include "core/model/local_gpu.h"
#include "core/model/native/native_sizer.h"
#include "core/model/stored_weights.h"
#include "core/model/threads.h"
#include "plugins/batch/recipe_flags.h"
#include "plugins/batch/study.h"
#include "plugins/batch/training_config.h"
#include "plugins/common/engine_job.h"

namespace tensorbench::memory {
namespace {

bool targetsCard(const Job& job)
{
    return job.has("target") && lowerCase(job.get<std::string>("target")) != "cpu";
}

Mode modeOf(const Job& job)
{
    const std::string mode = job.find<std::string>("mode").value_or("");
    const bool hasSeveralGpus = job.get<std::int64_t>("gpus") > 1;
    if (targetsCard(job) ? mode == "measure" : hasSeveralGpus && !mode.empty() && mode != "predict") {
        job.offer("Predict instead", "", {{"mode", "predict"}});
        if (targetsCard(job))
            badInput(
                "--target describes a card that is not here, so it cannot be measured. Use --mode predict, "
                "or leave out --target and run this on the card.");
        badInput(
            "Real trials run on one GPU. Use --mode predict, or measure your own launcher with --command.");
    }
    if (targetsCard(job) || hasSeveralGpus || mode == "predict")
        return Mode::Predict;
    return mode == "measure" || (mode.empty() && !listOf<std::int64_t>(job, "batches").empty())
               ? Mode::Measure
               : Mode::Auto;
}

void warnOfAllocatorOptions(const Job& job)
{
    const std::string options = allocatorConfig({});
    const bool isExpandable = job.get<std::string>("allocator") == "expandable";
    if (options.empty() || (isExpandable && options == "expandable_segments:True"))
        return;
    job.warn(
        fmt::format("The environment gives PyTorch's allocator the options {}. Real trials obey them, but "
                    "predictions follow only --allocator {}.",
                    options, job.get<std::string>("allocator")));
}

/// The PyTorch that will run the trials decides whether a GPU can be used.
models::ModelOptions withForeseenEngine(const Job& job, const ModelSource& source,
                                        models::ModelOptions options)
{
    if (!options.engine && !options.script &&
        (needsPython(askedSettings(job)) || source.whyNotNative() ||
         job.find<std::string>("task").value_or("causal-lm") != "causal-lm"))
        options.engine = models::Engine::Python;
    return options;
}

Target targetOf(const Job& job, Mode mode, const ModelSource& source, const models::ModelOptions& options)
{
    const auto limit = job.find<std::int64_t>("memory_limit");
    if (targetsCard(job)) {
        const Target card = cardTarget(job.get<std::string>("target"), limit);
        job.environment("device", card.name + " (simulated)");
        return card;
    }
    const auto gpu = job.has("target")
                         ? std::nullopt
                         : models::findLocalGpu(source, withForeseenEngine(job, source, options), limit);
    Target target = gpu ? *gpu : cpuTarget(limit);
    if (gpu)
        warnOfAllocatorOptions(job);
    job.environment("device",
                    gpu ? fmt::format("{} ({})", gpu->device, gpu->name) : describeCpu(options.threads));
    if (mode != Mode::Predict && target.limit > target.freeBytes) {
        job.warn(fmt::format(
            "--memory-limit {} is more than is free, so the limit is {}. --mode predict takes any limit.",
            formatBytes(target.limit), formatBytes(target.freeBytes)));
        target.limit = target.freeBytes;
    }
    return target;
}

Question questionOf(const Job& job)
{
    Question question{.mode = modeOf(job),
                      .batches = listOf<std::int64_t>(job, "batches"),
                      .ceiling = job.get<std::int64_t>("max_batch"),
                      .globalBatch = job.find<std::int64_t>("global_batch"),
                      .wantsAdvice = job.get<bool>("advice"),
                      .wantsExplanation = !job.get<bool>("text_only"),
                      .snapshotPath = job.find<std::string>("save_snapshot").value_or(""),
                      .parameters = job.parameters()};
    const auto gpus = job.get<std::int64_t>("gpus");
    if (const std::int64_t total = question.globalBatch.value_or(0); total % gpus != 0) {
        const std::int64_t next = (total / gpus + 1) * gpus;
        job.offer(fmt::format("Use a global batch of {}", next), "", {{"global_batch", next}});
        badInput("A global batch of {} does not divide among {} GPUs. Use {}.", total, gpus, next);
    }
    return question;
}

/// The start of --data. Which tokens a batch holds does not change its memory.
std::vector<std::int64_t> tokensOf(const Job& job, const ModelSource& model, std::int64_t vocabulary)
{
    if (!job.has("data"))
        return {};
    constexpr std::int64_t mostTokens = 1 << 16;
    DataChoice choice = dataChoice(job);
    choice.enough = mostTokens;
    const ModelData data = openData(job, choice, model, vocabulary);
    job.environment("data", data.description());
    return data.read(0, std::min(data.size(), mostTokens));
}

/// Gives a script its own flags. Its overrides come last, so they can also change the question's settings.
/// Returns its vocabulary's size.
std::int64_t prepareScript(const Job& job, ModelSource& source, models::ModelOptions& options,
                           Settings& settings)
{
    source.document["n_sup"] = job.get<std::int64_t>("n_sup");
    if (job.has("root"))
        source.document.merge_patch({{"data", {{"root", job.get<std::string>("root")}}}});
    options.lastOverrides = listOf<std::string>(job, "override");
    Json config = source.document;
    config["seq"] = settings.seq;
    applyOverrides(config, options.lastOverrides);
    if (config["seq"].is_number_integer())
        options.seq = settings.seq = config["seq"];
    return config["vocab_size"].is_number_integer() ? config["vocab_size"].get<std::int64_t>() : INT32_MAX;
}

/// The config alone decides the memory, but it may be the wrong config.
void warnOfOtherWeights(const Job& job, const ModelSource& source)
{
    try {
        const StoredWeights checked(source, source.config(), StoredWeights::Check::Shapes);
    } catch (const BadInput& error) {
        job.warn(fmt::format("{} Only the config is used here.", error.what()));
    }
}

void warnOfUnusedFlags(const Job& job, const StepFacts& step)
{
    if (step.ownStep && job.has("precision"))
        job.warn("--precision has no effect: the script's train_step chooses its own.");
    if (step.ownOptimizer && job.get<std::string>("optimizer") != "adamw")
        job.warn("--optimizer has no effect: the script makes its own.");
    if (step.task.empty() && !step.samplesAreTokens && job.has("data"))
        job.warn("--data has no effect: the script's make_batch makes the batches.");
    if (!step.task.empty() && step.task != "causal-lm" && job.has("data"))
        job.warn("--data has no effect: only a causal language model's batches come from it.");
    if (!step.task.empty() && step.imageSize == 0 && job.has("image_size"))
        job.warn("--image-size has no effect: this model gets no images.");
    if (step.task == "image" && job.get<std::int64_t>("seq") != Settings().seq)
        job.warn("--seq has no effect: this model gets no text. --image-size sets its input.");
}

void findBatchSize(Job& job)
{
    if (!job.has("model") && !job.has("script"))
        badInput("There is no model. Give a checkpoint, a config, a Hub name or a preset such as gpt2, or a "
                 "--script.");
    std::optional<TrainingConfig> config = TrainingConfig::open(job);
    Question question = questionOf(job);
    models::ModelOptions options = sizingOptions(job);
    const auto overrides = options.script ? std::vector<std::string>() : listOf<std::string>(job, "override");
    ModelSource source = config ? config->findModel()
                         : job.has("model")
                             ? findJobModel(job, job.get<std::string>("model"), overrides, WeightsUse::None)
                             : ModelSource();
    question.target = targetOf(job, question.mode, source, options);
    if (job.get<std::int64_t>("gpus") > 1)
        question.target = amongSeveral(question.target);
    if (config) {
        question.config = config->apply(source, question.target);
        question.globalBatch = job.find<std::int64_t>("global_batch");
        options.seq = job.get<std::int64_t>("seq");
    }
    question.settings = settingsOf(job, source, question.target);
    question.settings.upcasts = !question.config || question.config->upcasts;
    // Without LibTorch, the first estimate of the time waits for the first trial.
    if (!question.target.isGpu() && question.mode != Mode::Predict && !models::whyNoNativeEngine())
        question.expectedSeconds = [&options, precision = question.settings.precision](const Trace& trace) {
            return models::secondsOnCpu(trace, precision, options.threads);
        };
    chooseEngine(job, question.settings, options);
    const std::int64_t scriptVocabulary =
        options.script ? prepareScript(job, source, options, question.settings) : 0;

    const auto model = openJobSizer(job, source, options);
    const models::Traits& traits = model->traits();
    question.pastedModel = pastedModelOf(job, source, traits);
    if (traits.engine == models::Engine::Native && source.checkpoint && overrides.empty())
        warnOfOtherWeights(job, source);
    if (!traits.isScript) {
        job.summary("parameter_count", traits.parameterCount);
        job.summary("task", model->stepFacts().task);
    }
    if (traits.isScript || model->stepFacts().task == "causal-lm")
        question.tokens = tokensOf(job, source, traits.isScript ? scriptVocabulary : traits.vocabulary);
    // On a CPU, advice that needs Python is worth its start only on request.
    const bool mayUsePython = !options.engine && (question.target.isGpu() || question.wantsAdvice) &&
                              !describesTinyLiquid(source.document);
    DryRuns dryRuns(*model, mayUsePython
                                ? std::function([&] { return openSizerInPython(job, source, options); })
                                : nullptr);
    runStudy(job, *model, dryRuns, question);
    warnOfUnusedFlags(job, model->stepFacts());
}

} // namespace
} // namespace tensorbench::memory

TENSORBENCH_PLUGIN(tensorbench::memory::findBatchSize)
