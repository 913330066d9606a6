// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/plan/solver.h"

#include "core/base/documents.h"
#include "core/memory/recipes/recipe.h"
#include "core/memory/search/forecast.h"
#include "core/memory/search/longest_sequence.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace tensorbench::plan {

using namespace memory;

Solver::Solver(const Job& job, const BatchQuestions& questions, models::Sizer& model)
    : m_job(job),
      m_questions(questions),
      m_model(model),
      m_dryRuns(model, nullptr),
      m_dryRun([this](const Settings& settings, std::int64_t batch, const Target& target) {
          m_job.throwIfStopped();
          return m_dryRuns(settings, batch, target);
      })
{
}

void Solver::findBatch(Cell& cell)
{
    const std::vector<Recipe> alternatives = std::exchange(cell.alternatives, {});
    const Cell question = cell;
    cell = tried(question, question.recipe);
    for (const Recipe& recipe : alternatives) {
        // Adapters leave little to shard, so sharding only slows them down.
        if (cell.fits() && cell.method != "full")
            break;
        Cell other = tried(question, recipe);
        constexpr double leastGain = 1.02;
        const bool isFaster =
            cell.speed ? other.speed > *cell.speed * leastGain : other.result.maxBatch > cell.result.maxBatch;
        if (other.fault.empty() && (isFaster || !cell.fits()))
            cell = std::move(other);
    }
}

Cell Solver::tried(Cell cell, const Recipe& recipe)
{
    cell.recipe = recipe;
    try {
        search(cell);
    } catch (const Untraceable& reason) {
        m_untraceable[recipe.settings] = reason.what();
        cell.isUnknown = true;
        cell.fault = fmt::format("The step cannot be traced ({}). `batch` can extrapolate from real steps.",
                                 reason.what());
    } catch (const BadInput& fault) {
        cell.fault = fault.what();
        if (const std::string subject = m_questions.source().name + ": "; cell.fault.starts_with(subject))
            cell.fault.erase(0, subject.size());
        if (cell.fault.starts_with("it "))
            cell.fault.replace(0, 2, "The model");
    }
    return cell;
}

/// A model of text and images keeps some parts frozen, so only its weights are certain.
double Solver::leastBytesOf(Settings settings) const
{
    if (findMember(m_questions.source().document, "text_config"))
        settings.phase = "eval";
    return leastBytes(settings, m_model.traits().parameterCount);
}

void Solver::search(Cell& cell)
{
    const Settings& settings = cell.recipe.settings;
    const Target& target = cell.recipe.target;
    if (m_untraceable.contains(settings))
        throw Untraceable(m_untraceable.at(settings));
    // A few weights may get no gradient, so the bound has a margin unless all are frozen.
    const double least = leastBytesOf(settings);
    if (least * (cell.method == "full" ? 0.9 : 1) > static_cast<double>(target.tensorLimit())) {
        cell.neededBytes = static_cast<std::int64_t>(std::min(least, 0x1p62)) + target.contextBytes;
        cell.isLowerBound = true;
        return;
    }
    Forecast forecast(m_dryRun, settings, target, m_model.traits().engine == models::Engine::Python);
    cell.result = forecast.searchAndCheck([&] { return forecast.search(m_questions.largestBatch()); });
    cell.neededBytes = forecast.usage(cell.result.decidingBatch()).needed() + target.contextBytes;
    cell.recomputes = std::ranges::count(forecast.trace(2).spans, Phase::Recompute, &Span::phase) > 0;
    if (!forecast.isChecked(cell.result.decidingBatch()))
        cell.caution =
            "Some batch sizes are scaled from others, and were not checked by a trace at their own size.";
    if (cell.fits())
        cell.speed = forecast.samplesPerSecond(cell.result.maxBatch);
    if (cell.speed && m_model.stepFacts().samplesAreTokens)
        *cell.speed *= static_cast<double>(settings.seq);
}

void Solver::findLongestSequence(Cell& cell)
{
    if (!cell.fault.empty() || cell.isLowerBound || !m_model.stepFacts().samplesAreTokens)
        return;
    constexpr std::int64_t longestConsidered = 1 << 20;
    const std::int64_t positions = m_model.traits().positions;
    const std::int64_t limit = positions > 0 ? std::min(positions, longestConsidered) : longestConsidered;
    const auto leaveOut = [&](const std::exception& cause) {
        cell.caution = fmt::format(
            "The longest sequence is left out where other lengths could not be traced: {}", cause.what());
    };
    try {
        cell.longestSequence =
            longestSequence(m_dryRun, {cell.recipe.settings, cell.recipe.target, cell.fits(), limit});
        if (!cell.longestSequence)
            cell.caution =
                "The longest sequence is left out: this model loops over its tokens, so long traces "
                "would take minutes.";
    } catch (const Untraceable& reason) {
        leaveOut(reason);
    } catch (const BadInput& fault) {
        leaveOut(fault);
    }
}

} // namespace tensorbench::plan
