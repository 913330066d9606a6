// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/memory/allocator/cards.h"
#include "core/model/native/builtin_steps.h"
#include "core/model/native/device.h"
#include "core/model/native/trial_process.h"
#include "core/model/stored_weights.h"
#include "plugins/batch/study.h"
#include "plugins/common/model_job.h"

namespace tensorbench::memory {
namespace {

bool targetsCard(const Job& job)
{
    return job.has("target") && lowerCase(job.get<std::string>("target")) != "cpu";
}

Mode modeOf(const Job& job)
{
    const std::string mode = job.find<std::string>("mode").value_or("");
    if (targetsCard(job) && mode == "measure")
        badInput(
            "--target describes a card that is not here, so it cannot be measured. Use --mode predict, or "
            "leave out --target and run this on the card.");
    if (targetsCard(job) || mode == "predict")
        return Mode::Predict;
    return mode == "measure" || (mode.empty() && !listOf<std::int64_t>(job, "batches").empty())
               ? Mode::Measure
               : Mode::Auto;
}

Target targetOf(const Job& job, Mode mode)
{
    const auto limit = job.find<std::int64_t>("memory_limit");
    if (targetsCard(job)) {
        const Target card = cardTarget(job.get<std::string>("target"), limit);
        job.environment("device", card.name + " (simulated)");
        return card;
    }
    const c10::Device device = job.has("target") ? c10::kCPU : chooseDevice(job.get<std::string>("device"));
    Target target = device.is_cpu() ? cpuTarget(limit) : localGpuTarget(runContext(job), device.str(), limit);
    job.environment("device", describeDevice(device) + (device.is_cpu() ? "" : " (" + target.name + ")"));
    if (mode != Mode::Predict && target.limit > target.freeBytes) {
        job.warn(fmt::format(
            "--memory-limit {} is more than is free, so the limit is {}. --mode predict takes any "
            "limit.",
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
                      .globalBatch = job.find<std::int64_t>("global_batch")};
    const Target& target = question.target = targetOf(job, question.mode);
    const std::string precision =
        job.find<std::string>("precision").value_or(target.isGpu() ? "amp" : "fp32");
    question.settings = {job.get<std::int64_t>("seq"), precision, job.get<std::string>("optimizer"),
                         job.get<std::string>("grad_checkpoint") == "on"};
    if (!target.isGpu())
        question.expectedSeconds = [=](const Trace& trace) { return expectedCpuSeconds(trace, precision); };
    else if (target.capability < 8 && precision != "fp32")
        job.warn(fmt::format(
            "The {} has no bf16 arithmetic, so attention takes the math kernel, which stores every "
            "score. Training with fp16 there is faster and needs less memory than this.",
            target.name));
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
    if (!step.samplesAreTokens && job.has("data"))
        job.warn("--data has no effect: the script's make_batch makes the batches.");
}

void findBatchSize(Job& job)
{
    if (!job.has("model") && !job.has("script"))
        badInput("There is no model. Give a checkpoint, a config, a Hub name or a preset such as gpt2, or a "
                 "--script.");
    useThreads(job.find<int>("threads"));
    Question question = questionOf(job);
    models::ModelOptions options = modelOptions(job, models::Use::Sizing);
    const auto overrides = options.script ? std::vector<std::string>() : listOf<std::string>(job, "override");
    ModelSource source = job.has("model")
                             ? findJobModel(job, job.get<std::string>("model"), overrides, WeightsUse::None)
                             : ModelSource();
    const std::int64_t scriptVocabulary =
        options.script ? prepareScript(job, source, options, question.settings) : 0;

    const auto model = openJobModel(job, source, options);
    const models::Traits& traits = model->traits();
    if (traits.engine == models::Engine::Native && source.checkpoint && overrides.empty())
        warnOfOtherWeights(job, source);
    if (!traits.isScript)
        job.summary("parameter_count", traits.parameterCount);
    question.tokens = tokensOf(job, source, traits.isScript ? scriptVocabulary : traits.vocabulary);
    runStudy(job, *model, question);
    warnOfUnusedFlags(job, model->stepFacts());
}

} // namespace
} // namespace tensorbench::memory

TENSORBENCH_PLUGIN(tensorbench::memory::findBatchSize)
