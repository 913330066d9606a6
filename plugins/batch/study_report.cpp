// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/batch/study_report.h"

#include "core/base/units.h"
#include "core/memory/recipes/recipe.h"
#include "core/memory/trace/block_timeline.h"
#include "core/memory/trace/breakdown.h"
#include "plugins/batch/assumptions.h"
#include "plugins/batch/next_steps.h"
#include "plugins/common/timeline_report.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ranges>

namespace tensorbench::memory {
namespace {

std::string sourceName(Source source)
{
    return source == Source::Measured ? "measured" : "predicted";
}

/// The given columns, then one for each Role.
std::vector<Column> withRoleColumns(std::vector<Column> columns)
{
    columns.insert(columns.end(), {{"weights_bytes", "B", "Weights"},
                                   {"gradients_bytes", "B", "Gradients"},
                                   {"optimizer_bytes", "B", "Optimizer state"},
                                   {"activations_bytes", "B", "Activations"},
                                   {"temporaries_bytes", "B", "Temporaries"}});
    return columns;
}

std::vector<std::string> withRoleNames(std::vector<std::string> names)
{
    for (const Column& column : withRoleColumns({}))
        names.push_back(column.name);
    return names;
}

Json withRoleCells(Json cells, const Moment& moment)
{
    for (const std::int64_t bytes : moment.bytes)
        cells.push_back(bytes);
    return cells;
}

Json limitGuide(const Target& target)
{
    if (target.tensorLimit() <= 0)
        return {{"label", "No room: the context fills the limit"}, {"y", 0}};
    return {{"label", target.isGpu() ? "Limit, less the context" : "Limit"}, {"y", target.tensorLimit()}};
}

} // namespace

StudyReport::StudyReport(const Job& job, const Question& question, const models::Sizer& model)
    : m_job(job), m_question(question), m_model(model)
{
    const Target& target = question.target;
    std::vector<Column> columns{{"batch", "", "Batch"},
                                {"source", "", "Source"},
                                {"fits", "", "Fits"},
                                {"peak_bytes", "B", target.isGpu() ? "Allocated" : "Peak"}};
    std::vector<std::string> plotted{"peak_bytes"};
    if (target.isGpu()) {
        columns.insert(columns.end(),
                       {{"reserved_bytes", "B", "Reserved"}, {"context_bytes", "B", "Context"}});
        plotted.emplace_back("reserved_bytes");
    }
    columns.insert(columns.end(), {{"free_bytes", "B", "Free"},
                                   {"seconds_per_step", "s", "Step"},
                                   {"samples_per_second", "samples/s", "Samples"},
                                   {"tokens_per_second", "tokens/s", "Tokens"},
                                   {"note", "", "Note"}});
    job.table("trials", "Trials", columns);
    job.chart({.id = "peak",
               .kind = "scatter",
               .title = "Peak memory per batch size",
               .table = "trials",
               .x = "batch",
               .y = plotted,
               .series = "source",
               .options = {{"dashed", {"predicted"}},
                           {"lines", {"predicted"}},
                           {"y_title", "Peak memory"},
                           {"guides", Json::array({limitGuide(target)})}}});
    if (question.mode != Mode::Predict)
        showThroughput();
    job.summary("limit_bytes", target.limit);
    if (target.isGpu())
        job.summary("context_bytes", target.contextBytes);
    job.summary("precision", question.settings.precision);
}

void StudyReport::extrapolated(const std::string& reason, const TracesByBatch& traces) const
{
    m_job.warn(fmt::format(
        "The step cannot be traced ({}), so the prediction is extrapolated from real runs of batch {}{}.",
        reason, fmt::join(std::views::keys(traces), " and "),
        m_question.target.isHere() ? "" : " on this CPU, whose operators differ from a GPU's"));
}

void StudyReport::prediction(std::int64_t batch, const Usage& usage, const Trace& trace)
{
    Trial trial{.batch = batch, .fits = usage.fits(m_question.target), .usage = usage};
    if (!trial.fits && usage.reserved <= m_question.target.tensorLimit())
        trial.failure = fmt::format(
            "{} {} more", m_question.settings.quantize.empty() ? "cuDNN may take" : "loading may leave",
            formatBytes(static_cast<double>(usage.spare)));
    addRow(trial, Source::Predicted);
    addBreakdown(batch, trace, Source::Predicted);
}

void StudyReport::trial(const Trial& trial)
{
    addRow(trial, Source::Measured);
    if (trial.secondsPerStep)
        showThroughput(); // Only now is it known whether a script counts in tokens.
    if (trial.trace)
        addBreakdown(trial.batch, *trial.trace, Source::Measured);
}

void StudyReport::showThroughput() const
{
    m_job.chart({.id = "throughput",
                 .kind = "scatter",
                 .title = "Throughput per batch size (measured)",
                 .table = "trials",
                 .x = "batch",
                 .y = {throughputColumn().name},
                 .options = {{"y_title", "Throughput"}}});
}

void StudyReport::addRow(const Trial& trial, Source source) const
{
    const Target& target = m_question.target;
    const std::optional<Usage>& usage = trial.usage;
    std::vector<Json> cells{trial.batch, sourceName(source), trial.fits,
                            usage ? Json(usage->allocated) : Json()};
    if (target.isGpu())
        cells.insert(cells.end(), {usage ? Json(usage->reserved) : Json(), Json(target.contextBytes)});
    cells.insert(
        cells.end(),
        {trial.fits ? Json(target.tensorLimit() - usage->needed()) : Json(),
         trial.secondsPerStep && !usesStandIns(m_question.settings) ? Json(*trial.secondsPerStep) : Json(),
         throughput(trial.batch, trial.secondsPerStep, false),
         throughput(trial.batch, trial.secondsPerStep, true), Json(trial.failure)});
    m_job.row("trials", std::move(cells));
}

void StudyReport::addBreakdown(std::int64_t batch, const Trace& trace, Source source)
{
    const Moment peak = peakOf(trace);
    m_breakdowns[batch] = withRoleCells({batch, sourceName(source), phaseName(peak.phase)}, peak);
    // The table is sent anew so that it stays in order, with one row for each size.
    m_job.table(
        "breakdown", "Breakdown",
        withRoleColumns({{"batch", "", "Batch"}, {"source", "", "Source"}, {"phase", "", "Peaks in"}}));
    Json rows = Json::array();
    for (const auto& entry : m_breakdowns)
        rows.push_back(entry.second);
    m_job.rows("breakdown", std::move(rows));
    m_job.chart(
        {.id = "breakdown",
         .kind = "stacked",
         .title = "What the peak is made of",
         .table = "breakdown",
         .x = "batch",
         .y = withRoleNames({}),
         .options = {{"y_title", "Memory"}, {"guides", Json::array({limitGuide(m_question.target)})}}});
}

void StudyReport::sequence(std::int64_t seq, std::int64_t maxBatch)
{
    if (!std::exchange(m_hasSequences, true)) {
        m_job.table("sequence_lengths", "Sequence lengths",
                    {{"seq", "tokens", "Sequence length"}, {"max_batch", "", "Maximum batch"}});
        m_job.chart(
            {.id = "sequence_lengths",
             .kind = "line",
             .title = "Maximum batch per sequence length (predicted)",
             .table = "sequence_lengths",
             .x = "seq",
             .y = {"max_batch"},
             .options = {{"dashed", {"max_batch"}},
                         {"x_log", true},
                         {"guides", Json::array({{{"label", "Chosen"}, {"x", m_question.settings.seq}}})}}});
    }
    m_job.row("sequence_lengths", {seq, maxBatch});
}

void StudyReport::explain(const Trace& trace, std::int64_t batch, Source source) const
{
    const std::string subject = fmt::format("at batch {} ({})", batch, sourceName(source));
    const Target& target = m_question.target;
    const Descriptions descriptions = describeBlocks(trace);
    // A real run's trace already has the allocator's rounding and cuBLAS's workspaces.
    const auto history = target.isGpu() && source == Source::Predicted
                             ? std::optional(historyOn(target, trace))
                             : std::nullopt;
    showMoments(trace);
    sendTimeline(m_job, blockTimelineOf(trace, descriptions, history ? &*history : nullptr),
                 {.id = "timeline",
                  .title = "Memory through a step " + subject,
                  .framesTitle = "Module",
                  .guides = Json::array({limitGuide(target)})});
    showLayers(trace, subject);
    showPeakTensors(trace, descriptions, subject);
}

void StudyReport::showPeakTensors(const Trace& trace, const Descriptions& descriptions,
                                  const std::string& subject) const
{
    constexpr std::size_t count = 25;
    m_job.table("peak_tensors", "The largest tensors at the peak, " + subject,
                {{"name", "", "Tensor"},
                 {"role", "", "Role"},
                 {"bytes", "B", "Size"},
                 {"shape", "", "Shape"},
                 {"dtype", "", "Type"}});
    Json rows = Json::array();
    for (const auto& [description, role, bytes] : largestAtPeak(trace, descriptions, count))
        rows.push_back(
            {description.title(), roleName(role), bytes, description.shapeText(), description.dtype});
    m_job.rows("peak_tensors", std::move(rows));
}

void StudyReport::showMoments(const Trace& trace) const
{
    constexpr std::size_t points = 300;
    Json rows = Json::array();
    for (const Moment& moment : timelineOf(trace, points))
        rows.push_back(withRoleCells({moment.event, phaseName(moment.phase), moment.total()}, moment));
    m_job.table("timeline", "Timeline",
                withRoleColumns({{"event", "", "Allocations and releases"},
                                 {"phase", "", "Phase"},
                                 {"total_bytes", "B", "Total"}}));
    m_job.rows("timeline", std::move(rows));
}

void StudyReport::showLayers(const Trace& trace, const std::string& subject) const
{
    m_job.table("layers", "Layers",
                {{"layer", "", "Layer"},
                 {"weights_bytes", "B", "Weights"},
                 {"activations_bytes", "B", "Activations"},
                 {"temporaries_bytes", "B", "Temporaries"}});
    Json rows = Json::array();
    for (const LayerUse& layer : layersOf(trace))
        rows.push_back({layer.name, layer.weights, layer.activations, layer.temporaries});
    m_job.rows("layers", std::move(rows));
    m_job.chart({.id = "layers",
                 .kind = "stacked",
                 .title = "The layers that hold most " + subject,
                 .table = "layers",
                 .x = "layer",
                 .y = {"weights_bytes", "activations_bytes", "temporaries_bytes"},
                 .options = {{"limit", 10}, {"horizontal", true}, {"y_title", "Memory"}}});
}

void StudyReport::conclude(const Conclusion& conclusion) const
{
    const std::string answer = answerFor(m_question, conclusion);
    m_job.answer(answer);
    // A terminal shows the answer only at the end, which can be far off.
    if (m_question.mode == Mode::Auto && conclusion.source == Source::Predicted)
        m_job.log(answer + " Real trials now check this; --mode predict skips them.");
    else
        for (const std::string& warning : warningsFor(m_question, conclusion))
            m_job.warn(warning);
    m_job.summary("outcome", outcomeName(conclusion.result.outcome));
    m_job.summary("source", sourceName(conclusion.source));
    showFigures(conclusion);
    showAdvice(conclusion);
    if (m_question.config)
        showVerdict(m_job, conclusion.verdict);
    showPastedSettings(m_job, m_question, conclusion);
}

void StudyReport::showFigures(const Conclusion& conclusion) const
{
    const SearchResult& result = conclusion.result;
    const bool isGpu = m_question.target.isGpu();
    const auto titled = [](const char* title, Source source) {
        return fmt::format("{} ({})", title, sourceName(source));
    };
    m_job.headline({"max_batch", "", titled("Maximum batch", conclusion.source)}, result.maxBatch);
    m_job.headline({"recommended_batch", "", "Recommended batch"}, conclusion.recommended);
    if (const std::optional<Usage>& usage = conclusion.usage) {
        m_job.headline({"peak_bytes", "B", titled(isGpu ? "Allocated" : "Peak", conclusion.usageSource)},
                       usage->allocated);
        if (isGpu)
            m_job.headline({"reserved_bytes", "B", titled("Reserved", conclusion.usageSource)},
                           usage->reserved);
    }
    if (const auto rate = rateOf(m_question.settings, conclusion.step, conclusion.estimatedSamplesPerSecond))
        m_job.headline({"estimated_" + rate->items + "_per_second", rate->items + "/s", "Estimated speed"},
                       rate->perSecond);
    if (conclusion.secondsPerStep && result.maxBatch > 0 && !usesStandIns(m_question.settings))
        m_job.headline(throughputColumn(), throughput(result.maxBatch, conclusion.secondsPerStep,
                                                      m_model.stepFacts().samplesAreTokens));
}

void StudyReport::showRemedies(const Conclusion& conclusion) const
{
    constexpr std::array effects{"the same", "differs by rounding", "differs"};
    const std::string items = rateOf(m_question.settings, conclusion.step, 1)->items;
    m_job.table("remedies", "Other settings",
                {{"flags", "", "With"},
                 {"needed_bytes", "B", "Batch 1 needs (predicted)"},
                 {"fits", "", "Fits"},
                 {"max_batch", "", "Maximum batch"},
                 {"estimated_" + items + "_per_second", items + "/s", "Estimated speed"},
                 {"result", "", "Result"}});
    for (const Remedy& remedy : conclusion.remedies) {
        const auto rate = rateOf(remedy.settings, conclusion.step, remedy.samplesPerSecond);
        m_job.row("remedies", {flagsFor(m_question, remedy), remedy.bytes, remedy.fits, remedy.maxBatch,
                               rate ? Json(rate->perSecond) : Json(),
                               effects.at(static_cast<std::size_t>(remedy.effect))});
    }
}

void StudyReport::showAdvice(const Conclusion& conclusion) const
{
    if (!conclusion.remedies.empty())
        showRemedies(conclusion);
    if (!m_question.globalBatch)
        return;
    const std::optional<Accumulation>& plan = conclusion.accumulation;
    m_job.summary("micro_batch", plan ? Json(plan->microBatch) : Json());
    m_job.summary("accumulation_steps", plan ? Json(plan->steps) : Json());
}

Column StudyReport::throughputColumn() const
{
    const std::string items = m_model.stepFacts().samplesAreTokens ? "tokens" : "samples";
    return {items + "_per_second", items + "/s", "Measured throughput"};
}

Json StudyReport::throughput(std::int64_t batch, std::optional<double> secondsPerStep, bool inTokens) const
{
    if (!secondsPerStep || usesStandIns(m_question.settings) ||
        (inTokens && !m_model.stepFacts().samplesAreTokens))
        return {};
    return static_cast<double>(batch * (inTokens ? m_question.settings.seq : 1)) / *secondsPerStep;
}

} // namespace tensorbench::memory
