// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/errors.h"
#include "core/model/evaluation.h"
#include "core/model/native/device.h"
#include "plugins/common/model_job.h"

#include <array>

namespace tensorbench {
namespace {

void declareWindows(const Job& job, Json guides)
{
    job.chart({.id = "windows",
               .kind = "line",
               .title = "Validation loss per window",
               .table = "windows",
               .x = "window",
               .y = {"loss"},
               .options = {{"guides", std::move(guides)}}});
}

void evaluate(Job& job)
{
    useThreads(job.find<int>("threads"));
    const ModelSource source =
        findJobModel(job, job.get<std::string>("model"), listOf<std::string>(job, "override"));
    if (!source.checkpoint)
        job.warn(fmt::format("{} has no weights, so this is the loss of a freshly initialised model.",
                             source.name));

    const auto model = openJobModel(job, source, modelOptions(job, models::Use::Scoring));
    const ValidationSet set = openValidationSet(job, dataChoice(job), source, model->traits().vocabulary);
    const Windows& windows = set.windows;

    job.table("windows", "Windows",
              {{"window", "", "Window"}, {"start", "", "First token"}, {"loss", "nats", "Loss"}});
    declareWindows(job, Json::array());
    const std::int64_t tokens = std::ssize(windows.starts) * windows.rows * windows.length;
    WorkMeter meter(job, "Evaluating", tokens);
    double loss = 0;
    for (std::size_t window = 0; window < windows.starts.size(); ++window) {
        const WindowScore score = scoreWindow(std::array{model.get()}, set, window,
                                              [&](std::int64_t done) { meter.advance(done); });
        job.row("windows", {window + 1, windows.starts[window], score.losses.front()});
        loss += score.losses.front() / static_cast<double>(windows.starts.size());
    }

    job.headline({"val_loss", "nats", "Validation loss"}, loss);
    job.headline({"perplexity", "", "Perplexity"}, std::exp(loss));
    job.headline({"tokens", "", "Tokens scored"}, tokens);
    job.headline({"tokens_per_second", "tokens/s", "Measured speed"},
                 static_cast<double>(tokens) / meter.seconds());
    if (std::isfinite(loss))
        declareWindows(job, Json::array({Json{{"label", "mean"}, {"y", loss}}}));
    else
        job.warn("The loss is not finite. `tensorbench inspect` shows which weights hold NaN or infinity.");
    job.answer(fmt::format("The validation loss is {:.4f} on {}.", loss, set.data.description()));
}

} // namespace
} // namespace tensorbench

TENSORBENCH_PLUGIN(tensorbench::evaluate)
