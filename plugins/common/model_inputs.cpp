// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/common/model_inputs.h"

#include "core/formats/checkpoints/checkpoint.h"

#include <fmt/format.h>

#include <algorithm>

namespace tensorbench {

RunContext runContext(const Job& job)
{
    const std::string python = job.find<std::string>("python").value_or("");
    return {.log = [&job](const std::string& line) { job.log(line); },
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

ModelData openData(const Job& job, const DataChoice& choice, const ModelSource& model,
                   std::int64_t vocabulary, std::int64_t minimumTokens)
{
    ModelData data(choice, model, vocabulary, minimumTokens);
    if (choice.tokenizer && !data.wasEncoded())
        job.warn(fmt::format("--tokenizer has no effect on {}, which is not text.", data.description()));
    if (!choice.tokenizer && data.wasEncoded() && model.checkpoint &&
        !isOwnTokenizer(*model.tokenizer, *model.checkpoint,
                        model.adapter ? model.adapter->folder.string() : model.name))
        job.warn(fmt::format("{} has no tokenizer.json of its own, so the text is encoded with {}, which may "
                             "belong to another model. --tokenizer names the right one.",
                             model.name, model.tokenizer->string()));
    return data;
}

ValidationSet openValidationSet(const Job& job, const DataChoice& choice, const ModelSource& model,
                                std::int64_t vocabulary)
{
    const Windows asked{.rows = job.get<std::int64_t>("batch_size"), .length = job.get<std::int64_t>("seq")};
    const auto count = job.get<std::int64_t>("n_batches");
    ModelData data = openData(job, choice, model, vocabulary, asked.tokensNeeded());
    job.environment("data", data.description());
    if (!choice.path) {
        std::string notice = "No data was given, so this uses the sample text that ships with the program.";
        if (data.tokenizerFault())
            notice +=
                fmt::format(" {} The text's bytes serve as token ids: such a loss compares two models, but "
                            "says nothing of their quality.",
                            *data.tokenizerFault());
        job.warn(notice);
        // Random windows of so short a text would only repeat each other.
        if (count * asked.tokensNeeded() > data.size()) {
            const Windows windows = tileWindows(data.size(), asked.rows, asked.length, count);
            job.warn(fmt::format(
                "The sample is too short for {} windows of {} × {} tokens, so it is read once, "
                "as {} of {} × {}.",
                count, asked.rows, asked.length, windows.starts.size(), windows.rows, windows.length));
            return {std::move(data), windows};
        }
    }
    const Windows windows = chooseWindows(data.size(), asked.rows, asked.length, count);
    if (windows.movedBack > 0)
        job.log(
            fmt::format("{} of the {} windows would have run past the end of the data, and were moved back.",
                        windows.movedBack, count));
    return {std::move(data), windows};
}

} // namespace tensorbench
