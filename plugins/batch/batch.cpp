// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/model/native/builtin_steps.h"
#include "core/model/native/builtin_workload.h"
#include "core/memory/allocator/cards.h"
#include "core/model/python/script_workload.h"
#include "plugins/batch/study.h"
#include "core/model/native/device.h"
#include "core/model/model_data.h"
#include "core/model/parameter_specs.h"
#include "core/model/stored_weights.h"

namespace tensorbench::memory {
namespace {

template <typename T>
std::vector<T> listOf(const Job& job, const std::string& name)
{
    return job.find<std::vector<T>>(name).value_or(std::vector<T>());
}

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
    Target target = device.is_cpu() ? cpuTarget(limit) : localGpuTarget(job, device.str(), limit);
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
        job.warn(
            fmt::format("The {} has no bf16 arithmetic and no FlashAttention. Train with fp16 there, which "
                        "takes the same memory.",
                        target.name));
    return question;
}

/// The start of --data. Which tokens a batch holds does not change its memory.
std::vector<std::int64_t> tokensOf(const Job& job, const ModelSource& model, std::int64_t vocabulary)
{
    if (!job.has("data"))
        return {};
    constexpr std::int64_t mostTokens = 1 << 16;
    const ModelData data(dataChoice(job), model, vocabulary);
    job.environment("data", data.description());
    return data.read(0, std::min(data.size(), mostTokens));
}

void studyScript(const Job& job, const Question& question, int threads)
{
    ScriptWorkload::Options options{.probe = scripts::probeOptions(job),
                                    .overrides = listOf<std::string>(job, "override"),
                                    .seed = job.get<std::int64_t>("seed")};
    options.probe.threads = threads;
    const ModelSource model =
        job.has("model") ? openModel(job.get<std::string>("model"), {}, WeightsUse::None) : ModelSource();
    for (const std::string& note : model.notes())
        job.warn(note);
    options.config = model.document;
    options.config["n_sup"] = job.get<std::int64_t>("n_sup");
    if (job.has("root"))
        options.config.merge_patch({{"data", {{"root", job.get<std::string>("root")}}}});
    Json overridden = options.config;
    applyOverrides(overridden, options.overrides);
    const Json vocabulary = overridden.value("vocab_size", Json());
    options.tokens =
        tokensOf(job, model, vocabulary.is_number_integer() ? vocabulary.get<std::int64_t>() : INT32_MAX);
    ScriptWorkload workload(std::move(options));
    runStudy(job, workload, question);
}

/// The config alone decides the memory, but it may be the wrong config.
void warnOfOtherWeights(const Job& job, const ModelSource& model, const ModelConfig& config)
{
    try {
        const StoredWeights checked(model, config, StoredWeights::Check::Shapes);
    } catch (const BadInput& error) {
        job.warn(fmt::format("{} Only the config is used here.", error.what()));
    }
}

void studyBuiltIn(const Job& job, const Question& question, int threads)
{
    const ModelSource model =
        openModel(job.get<std::string>("model"), listOf<std::string>(job, "override"), WeightsUse::None);
    const ModelConfig config = model.config();
    requireSequenceLength(config, question.settings.seq);
    for (const std::string& note : model.notes())
        job.warn(note);
    if (model.checkpoint && !job.has("override"))
        warnOfOtherWeights(job, model, config);
    job.summary("parameter_count", parameterCount(config));
    BuiltInWorkload workload(
        job, model, {tokensOf(job, model, config.vocabulary), threads, job.get<std::int64_t>("seed")});
    runStudy(job, workload, question);
}

void findBatchSize(Job& job)
{
    if (!job.has("model") && !job.has("script"))
        badInput("There is no model. Give a checkpoint, a config or a preset such as gpt2, or a --script.");
    const int threads = useThreads(job.find<int>("threads"));
    (job.has("script") ? studyScript : studyBuiltIn)(job, questionOf(job), threads);
}

} // namespace
} // namespace tensorbench::memory

TENSORBENCH_PLUGIN(tensorbench::memory::findBatchSize)
