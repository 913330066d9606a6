// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/eval/eval.h"

#include "core/base/data_set_format.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/model/native/device.h"

namespace tensorbench::eval {
namespace {

constexpr std::string_view hubAdvice =
    "For the trained model, give its whole Hub name, as in distilbert/distilgpt2.";

std::string describePreset(const ModelSource& source)
{
    return source.name + " is a preset with random weights, not the Hub's model";
}

/// The format of `data` if it is a data set.
std::optional<std::string> recordFormat(const Job& job)
{
    const auto format = job.get<std::string>("data_format");
    if (!job.has("data") || format == "text" || format.starts_with("uint"))
        return std::nullopt;
    if (format != "auto")
        return format == "jsonl" ? "json" : format;
    return dataSetFormat(InputFile(job.get<std::string>("data")));
}

Subject findSubject(const Job& job, bool isDataSet)
{
    Subject subject{
        .source = findJobModel(job, job.get<std::string>("model"), listOf<std::string>(job, "override")),
        .data = {.tokenizer = job.find<std::string>("tokenizer"), .context = runContext(job)}};
    if (job.has("data") && !isDataSet)
        subject.data = dataChoice(job);
    subject.tokenizer = subject.data.tokenizerFor(subject.source);
    if (subject.source.isPreset && !subject.tokenizer && encodesData(job))
        badInput("{}, and has no tokenizer.json for {}. {} --tokenizer encodes for the preset.",
                 describePreset(subject.source), job.get<std::string>("data"), hubAdvice);
    subject.bos = findBosToken(subject.tokenizer, subject.source.document);
    if (job.get<bool>("bos")) {
        if (!subject.bos.id)
            badInput("--bos: neither the tokenizer nor the config of {} names a BOS token. Give its id with "
                     "--override bos_token_id=N.",
                     subject.source.name);
        subject.addedBos = subject.bos.id;
    }
    return subject;
}

std::string answerFor(const ModelSource& source, const Outcome& outcome)
{
    const std::string result = fmt::format("{:.4f} on {}", outcome.loss, outcome.data);
    if (outcome.isPretrained)
        return fmt::format("The validation loss is {}.", result);
    if (source.isPreset)
        return fmt::format("{}. Its loss is {}. {}", describePreset(source), result, hubAdvice);
    return fmt::format("With random weights, the validation loss is {}.", result);
}

void evaluate(Job& job)
{
    useThreads(job.find<int>("threads"));
    const std::optional<std::string> format = recordFormat(job);
    const Subject subject = findSubject(job, format.has_value());
    const Outcome outcome = format ? evaluateRecords(job, subject, *format) : evaluateText(job, subject);
    job.answer(answerFor(subject.source, outcome));
}

} // namespace

std::unique_ptr<models::Model> openSubject(const Job& job, const Subject& subject, std::int64_t length)
{
    models::ModelOptions options = modelOptions(job, models::Use::Scoring);
    options.seq = length;
    auto model = openJobModel(job, subject.source, options);
    if (const auto id = subject.addedBos; id && (*id < 0 || *id >= model->traits().vocabulary))
        badInput("--bos: the BOS token of {} has the id {}, which is outside its vocabulary of {}.",
                 subject.source.name, *id, model->traits().vocabulary);
    if (!model->traits().pretrained)
        job.warn(fmt::format("{} has no weights, so this is the loss of a freshly initialised model.",
                             subject.source.name));
    else if (!options.script)
        warnOfUnused(job, {{"seed", 0}},
                     "on a checkpoint: it seeds fresh weights, and the windows never change");
    return model;
}

Stride strideFor(const Job& job, std::int64_t context)
{
    const auto step = job.find<std::int64_t>("stride").value_or(std::max<std::int64_t>(1, context / 2));
    if (step > context)
        badInput("--stride {} would skip tokens, because the model reads {} at once. Use that many or fewer.",
                 step, context);
    return {.context = context, .step = step};
}

void warnOfUnused(const Job& job, const Json& defaults, const std::string& reason)
{
    for (const auto& [name, standard] : defaults.items()) {
        if (job.parameters().value(name, Json()) != standard)
            job.warn(fmt::format("--{} has no effect {}.", replaceAll(name, "_", "-"), reason));
    }
}

} // namespace tensorbench::eval

TENSORBENCH_PLUGIN(tensorbench::eval::evaluate)
