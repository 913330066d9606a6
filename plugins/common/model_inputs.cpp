// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/common/model_inputs.h"

#include "core/base/data_set_format.h"
#include "core/base/file_kind.h"
#include "core/formats/checkpoints/checkpoint.h"

#include <fmt/format.h>

#include <algorithm>

namespace tensorbench {

RunContext runContext(const Job& job)
{
    const std::string python = job.find<std::string>("python").value_or("");
    return {.log = [&job](const std::string& line) { job.log(line); },
            .warn = [&job](const std::string& text) { job.warn(text); },
            .stopRequested = [&job] { return job.stopRequested(); },
            .python = python.empty() ? std::nullopt : std::optional(python)};
}

ModelSource findJobModel(const Job& job, const std::string& name, const std::vector<std::string>& overrides,
                         WeightsUse use)
{
    job.progress(-1, "Opening " + name);
    ModelSource source =
        findModel(name, overrides, use,
                  HubAccess{.context = runContext(job),
                            .needsTokenizer = job.has("data"),
                            .needsCode = job.find<bool>("trust_remote_code").value_or(false)});
    for (const std::string& note : source.notes())
        job.warn(note);
    if (source.adapter)
        job.environment("base_model", source.adapter->base);
    return source;
}

DataChoice dataChoice(const Job& job, const std::string& pathParameter)
{
    return {.path = job.find<std::string>(pathParameter),
            .tokenizer = job.find<std::string>("tokenizer"),
            .format = dataFormatFromName(job.find<std::string>("data_format").value_or("auto")),
            .context = runContext(job)};
}

bool encodesData(const Job& job)
{
    const std::string format = job.find<std::string>("data_format").value_or("auto");
    if (!job.has("data") || format.starts_with("uint"))
        return false;
    const InputFile file(job.get<std::string>("data"));
    return format != "auto" || dataSetFormat(file) ||
           sniffFormat(file.read(sniffedBytes)) == FileFormat::Text;
}

void warnOfForeignTokenizer(const Job& job, const DataChoice& choice, const ModelSource& model)
{
    if (!choice.tokenizer && model.tokenizer && model.checkpoint &&
        !isOwnTokenizer(*model.tokenizer, *model.checkpoint,
                        model.adapter ? model.adapter->folder.string() : model.name))
        job.warn(fmt::format("{} has no tokenizer.json of its own, so the text is encoded with {}, which may "
                             "belong to another model. --tokenizer names the right one.",
                             model.name, model.tokenizer->string()));
}

ModelData openData(const Job& job, const DataChoice& choice, const ModelSource& model,
                   std::int64_t vocabulary, std::int64_t minimumTokens)
{
    ModelData data(choice, model, vocabulary, minimumTokens);
    if (data.wasEncoded())
        warnOfForeignTokenizer(job, choice, model);
    else if (choice.tokenizer)
        job.warn(fmt::format("--tokenizer has no effect on {}, which is not text.", data.description()));
    if (data.wasEncoded() && choice.path && choice.format == DataFormat::Auto &&
        dataSetFormat(InputFile(*choice.path)))
        job.warn(
            fmt::format("{} is a data set, but is read as one text, with its keys and punctuation. Only eval "
                        "reads records.",
                        *choice.path));
    return data;
}

ModelData openValidationData(const Job& job, const DataChoice& choice, const ModelSource& model,
                             std::int64_t vocabulary, std::int64_t minimumTokens)
{
    ModelData data = openData(job, choice, model, vocabulary, minimumTokens);
    job.environment("data", data.description());
    if (!choice.path) {
        std::string notice = "No data was given, so this uses the sample text that ships with the program.";
        if (data.tokenizerFault())
            notice +=
                fmt::format(" {} The text's bytes serve as token ids: such a loss compares two models, but "
                            "says nothing of their quality.",
                            *data.tokenizerFault());
        job.warn(notice);
    }
    return data;
}

Windows windowShape(const Job& job)
{
    return {.rows = job.get<std::int64_t>("batch_size"), .length = job.get<std::int64_t>("seq")};
}

Windows cutWindows(const Job& job, const DataChoice& choice, const ModelData& data)
{
    const Windows asked = windowShape(job);
    const auto count = job.get<std::int64_t>("n_batches");
    // Random windows of so short a text would only repeat each other.
    if (!choice.path && count * asked.tokensNeeded() > data.size()) {
        Windows windows = tileWindows(data.size(), asked.rows, asked.length, count);
        job.warn(fmt::format(
            "The sample is too short for {} windows of {} × {} tokens, so it is read once, as {} of {} × {}.",
            count, asked.rows, asked.length, windows.starts.size(), windows.rows, windows.length));
        return windows;
    }
    Windows windows = chooseWindows(data.size(), asked.rows, asked.length, count);
    if (windows.movedBack > 0)
        job.log(
            fmt::format("{} of the {} windows would have run past the end of the data, and were moved back.",
                        windows.movedBack, count));
    return windows;
}

ValidationSet openValidationSet(const Job& job, const DataChoice& choice, const ModelSource& model,
                                std::int64_t vocabulary)
{
    ModelData data = openValidationData(job, choice, model, vocabulary, windowShape(job).tokensNeeded());
    Windows windows = cutWindows(job, choice, data);
    return {std::move(data), std::move(windows)};
}

} // namespace tensorbench
