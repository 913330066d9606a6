// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/overfit/overfit_report.h"

#include "core/base/optional_json.h"
#include "core/base/units.h"
#include "plugins/overfit/run_report.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace tensorbench {
namespace {

using overfit::Result;

constexpr double longWait = 60;
/// Above this many parameters, a CPU takes about a minute or more.
constexpr std::int64_t largeModel = 20'000'000;

const char* resultName(Result result)
{
    if (result == Result::Skipped)
        return "skipped";
    return result == Result::Pass ? "pass" : "fail";
}

} // namespace

OverfitReport::OverfitReport(const Job& job, const overfit::Subject& subject)
    : m_job(job), m_subject(subject), m_logEvery(job.find<std::int64_t>("log_every"))
{
    for (std::size_t index = 0; index < subject.parameters().size(); ++index) {
        if (!subject.parameters()[index].trainable)
            continue;
        const std::string name = overfit::layerOf(subject.parameters()[index].name);
        auto layer = std::ranges::find(m_layers, name, [](const auto& entry) { return entry.first; });
        if (layer == m_layers.end())
            layer = m_layers.insert(layer, {name, {}});
        layer->second.push_back(index);
    }
    job.summary("parameters", subject.parameterCount());
    showShallowCopy();
    checkEnded({});
    startCurves();
    job.table("runs", "Training runs", runColumns());

    showLossChart(subject.isLanguageModel() ? job.find<double>("threshold").value_or(0.05)
                                            : job.find<double>("threshold"),
                  true);
    job.chart({.id = "checks",
               .kind = "checklist",
               .title = "Checks",
               .table = "checks",
               .x = "name",
               .y = {"result", "evidence", "advice"}});
    job.chart({.id = "gradients",
               .kind = "line",
               .title = "Gradient norm by layer",
               .table = "gradient_norms",
               .x = "step",
               .y = {"norm"},
               .series = "layer",
               .options = {{"y_log", true}, {"x_title", "Step"}, {"y_title", "Gradient norm"}}});
    if (m_logEvery && subject.isLanguageModel()) {
        job.print(fmt::format("overfit: vocab={} seq={} params={}\n", subject.traits().vocabulary,
                              subject.text().positions(), subject.parameterCount()));
    }
}

void OverfitReport::showShallowCopy() const
{
    const models::ShallowCopy& copy = m_subject.traits().shallowCopy;
    m_job.summary("shallow", m_subject.isShallowCopy());
    if (m_subject.isShallowCopy()) {
        m_job.summary("full_parameters", copy.fullParameterCount);
        m_job.summary("shallow_changes", copy.changes);
        m_job.print(fmt::format("Checking a shallow copy: {}.\n", fmt::join(copy.changes, ", ")));
    } else if (m_job.get<bool>("shallow")) {
        m_job.warn(fmt::format("--shallow found nothing to cut, so the model has its full size{}.",
                               m_subject.traits().isScript ? "" : ", with fresh weights"));
    } else if (m_subject.parameterCount() > largeModel) {
        m_job.print(fmt::format("The model has {} parameters. Wiring does not depend on depth, so --shallow "
                                "checks a copy with few layers in much less time.\n",
                                formatCount(static_cast<double>(m_subject.parameterCount()))));
    }
}

void OverfitReport::startCurves() const
{
    m_job.table("losses", "Loss", {{"step", "", "Step"}, {"loss", "", "Loss"}});
    m_job.table("gradient_norms", "Gradient norms",
                {{"step", "", "Step"}, {"layer", "", "Layer"}, {"norm", "", "Gradient norm"}});
}

void OverfitReport::showLossChart(std::optional<double> threshold, bool logarithmic) const
{
    m_job.chart({.id = "loss",
                 .kind = "line",
                 .title = "Training loss",
                 .table = "losses",
                 .x = "step",
                 .y = {"loss"},
                 .options = lossAxes(threshold, logarithmic)});
}

void OverfitReport::runStarted(const models::OptimizerChoice& optimizer, overfit::StepCount steps)
{
    if (!m_tried.empty()) {
        const std::string line = fmt::format("Starting again with {}", describeOptimizer(optimizer));
        m_logEvery ? m_job.print(line + "\n") : m_job.log(line);
        startCurves();
    }
    m_tried.push_back(optimizer);
    m_steps = steps;
}

void OverfitReport::stepped(std::int64_t step, const models::Pass& pass)
{
    m_job.row("losses", {step, pass.loss});
    if (step % std::max<std::int64_t>(1, m_steps.expected / 1000) == 0) {
        Json rows = Json::array();
        for (const auto& [layer, tensors] : m_layers) {
            double norm = 0;
            for (const std::size_t index : tensors)
                norm = std::hypot(norm, pass.gradientNorms[index].value_or(0));
            rows.push_back({step, layer, norm});
        }
        m_job.rows("gradient_norms", std::move(rows));
    }
    if (m_logEvery && step % *m_logEvery == 0)
        printStep(step, pass.loss);

    const auto taken = static_cast<double>(step + 1);
    const auto expected = static_cast<double>(m_steps.expected);
    if (step == 0)
        m_runTime.restart();
    else if (step == estimateStep || step % (m_subject.isSmall() ? 100 : 5) == 0)
        estimateTime(step + 1);
    if (step % 10 == 0 || !m_subject.isSmall()) {
        m_job.progress(
            taken <= expected ? taken / expected : -1,
            fmt::format("Step {} with {}, loss {:.4g}", step, describeOptimizer(m_tried.back()), pass.loss));
    }
}

void OverfitReport::estimateTime(std::int64_t taken)
{
    const double stepSeconds = m_runTime.seconds() / static_cast<double>(taken - 1);
    const auto secondsFor = [&](std::int64_t steps) {
        return stepSeconds * static_cast<double>(steps) + m_checkSeconds;
    };
    // A run that has outlasted the guess is likely to go on for half as long again.
    const std::int64_t likelySteps =
        std::min(std::max(m_steps.expected - taken, taken / 2), m_steps.most - taken);
    m_job.estimate(secondsFor(likelySteps));
    if (taken != estimateStep + 1 || secondsFor(likelySteps) < longWait)
        return;
    std::string text = fmt::format("A step takes {}, and the remaining checks about {}.",
                                   formatSeconds(stepSeconds), formatSeconds(m_checkSeconds));
    if (m_steps.most > m_steps.expected)
        text += fmt::format(" The estimate is for {} steps. If the batch is not memorised, this rate can "
                            "take {}, and others may be tried after it.",
                            m_steps.expected, formatSeconds(secondsFor(m_steps.most - taken)));
    m_job.log(text);
}

void OverfitReport::checksWillTake(double seconds)
{
    m_checkSeconds = seconds;
    if (m_isTrained)
        m_job.estimate(seconds);
}

void OverfitReport::suspect(const std::string& text)
{
    m_job.warn(m_suspicions.emplace_back(text));
}

void OverfitReport::printStep(std::int64_t step, double loss) const
{
    m_job.print(fmt::format("step {:3}: loss = {:.6f}\n", step, loss));
}

void OverfitReport::runEnded(const overfit::Run& run)
{
    m_job.row("runs", runRow(run, orNull(run.optimizer.rate)));
    if (const std::int64_t last = std::ssize(run.losses) - 1; m_logEvery && last % *m_logEvery != 0)
        printStep(last, run.losses.back());
}

void OverfitReport::checkStarted(std::string_view name)
{
    m_job.progress(-1, fmt::format("Checking {}", name));
}

void OverfitReport::checkEnded(const overfit::Findings& findings)
{
    Json rows = Json::array();
    for (const overfit::CheckInfo& check : overfit::allChecks()) {
        if (const auto found = findings.find(check.name); found != findings.end()) {
            const overfit::Finding& finding = found->second;
            rows.push_back({check.name, resultName(finding.result), finding.evidence + ".",
                            finding.advice.empty() ? check.advice : finding.advice});
        }
    }
    m_job.table("checks", "Checks",
                {{"name", "", "Check"},
                 {"result", "", "Result"},
                 {"evidence", "", "Evidence"},
                 {"advice", "", "If it fails"}});
    m_job.rows("checks", std::move(rows));
}

void OverfitReport::trained(const overfit::Run& run)
{
    m_isTrained = true;
    m_job.estimate(m_checkSeconds);
    const overfit::Fit& fit = run.fit;
    m_job.headline({"start_loss", "", "Start loss"}, run.losses.front());
    m_job.headline({"final_loss", "", "Final loss"}, fit.loss);
    if (m_subject.isLanguageModel()) {
        m_job.headline({"matched", "", fmt::format("Tokens matched of {}", fit.predictions.size())},
                       fit.matched);
        showTokens(fit);
    } else {
        m_job.summary("matched", 0);
    }
    m_job.summary("tokens", fit.predictions.size());
    m_job.summary("overfit", fit.passed ? "pass" : "fail");
    m_job.summary("threshold", fit.threshold);
    m_job.summary("steps", run.losses.size());
    m_job.summary("optimizer", run.optimizer.name);
    m_job.summary("lr", orNull(run.optimizer.rate));
    showLossChart(fit.threshold, std::ranges::none_of(run.losses, [](double loss) { return loss < 0; }));
    showTensors(run);
    warnAbout(run);
    if (!m_logEvery)
        return;
    m_job.print(fmt::format("overfit: start loss = {:.6f} → final loss = {:.6f} ({} steps)\n",
                            run.losses.front(), fit.loss, run.losses.size()));
    if (m_subject.isLanguageModel())
        m_job.print(fmt::format("overfit: greedy match {}/{}\n", fit.matched, fit.predictions.size()));
}

void OverfitReport::showTokens(const overfit::Fit& fit) const
{
    const overfit::CharacterText& text = m_subject.text();
    Json rows = Json::array();
    for (std::size_t position = 0; position < fit.predictions.size(); ++position) {
        const std::int64_t target = text.ids()[position + 1];
        const bool right = fit.predictions[position] == target && std::isfinite(fit.probabilities[position]);
        rows.push_back({position + 1, text.spell(target), right, text.spell(fit.predictions[position]),
                        fit.probabilities[position]});
    }
    m_job.table("tokens", "Tokens",
                {{"position", "", "Position"},
                 {"token", "", "Token"},
                 {"correct", "", "Correct"},
                 {"predicted", "", "Predicted"},
                 {"probability", "", "Probability of the token"}});
    m_job.rows("tokens", std::move(rows));
    m_job.chart({.id = "tokens",
                 .kind = "tokens",
                 .title = fmt::format("The text after \"{}\", as predicted", text.spell(text.ids().front())),
                 .table = "tokens",
                 .x = "token",
                 .y = {"correct"},
                 .options = {{"details", {"position", "predicted", "probability"}}}});
}

void OverfitReport::showTensors(const overfit::Run& run) const
{
    Json rows = Json::array();
    for (std::size_t index = 0; index < run.parametersAfter.size(); ++index) {
        const models::Parameter& before = m_subject.parameters()[index];
        rows.push_back({before.name, before.count, before.trainable, orNull(run.largestGradients[index]),
                        run.parametersAfter[index].checksum != before.checksum});
    }
    m_job.table("tensors", "Tensors",
                {{"name", "", "Tensor"},
                 {"elements", "", "Elements"},
                 {"trainable", "", "Trainable"},
                 {"largest_gradient_norm", "", "Largest gradient norm"},
                 {"moved", "", "Moved"}});
    m_job.rows("tensors", std::move(rows));
}

void OverfitReport::checkSettled(const overfit::CheckInfo& check, const overfit::Finding& finding)
{
    const bool failed = finding.result == Result::Fail;
    std::string text = fmt::format("{:9}{:20}{}.\n", failed ? "FAIL" : resultName(finding.result), check.name,
                                   finding.evidence);
    if (failed)
        text += fmt::format("{:29}{}\n", "", finding.advice.empty() ? check.advice : finding.advice);
    m_job.print(text);
}

} // namespace tensorbench
