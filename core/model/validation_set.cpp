// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/validation_set.h"

#include <fmt/format.h>

#include <algorithm>

namespace tensorbench {

ValidationSet openValidationSet(const Job& job, const DataChoice& choice, const ModelSource& model,
                                std::int64_t vocabulary)
{
    const Windows asked{.rows = job.get<std::int64_t>("batch_size"), .length = job.get<std::int64_t>("seq")};
    const auto count = job.get<std::int64_t>("n_batches");
    ModelData data(choice, model, vocabulary, asked.tokensNeeded());
    job.environment("data", data.description());
    if (const auto& notice = data.notice()) {
        job.warn(*notice);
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
