// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/batch/conclusion.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/memory/recipes/speed.h"
#include "plugins/batch/assumptions.h"
#include "plugins/batch/next_steps.h"

#include <fmt/format.h>

#include <cmath>

namespace tensorbench::memory {
namespace {

std::string placeOf(const Question& question)
{
    const Target& target = question.target;
    const std::string memory = formatBytes(static_cast<double>(target.limit));
    if (question.settings.gpus > 1)
        return fmt::format("{} on each of {} × {}", memory, question.settings.gpus, target.name);
    return fmt::format("{} on {}{}", memory, target.isGpu() ? "the " : "", target.name);
}

std::string nothingFits(const Question& question, const Conclusion& conclusion)
{
    const std::int64_t batch = conclusion.result.firstFailure;
    std::string need = "runs out of memory";
    if (conclusion.usage && !conclusion.usage->fits(question.target))
        need = fmt::format(
            "needs {}{}",
            formatBytes(static_cast<double>(conclusion.usage->needed() + question.target.contextBytes)),
            conclusion.usageSource == Source::Predicted ? " (predicted)" : "");
    if (batch > 1 && !question.batches.empty())
        return fmt::format("None of the listed sizes fits in {}: batch {} {}. Try smaller ones, or leave out "
                           "--batches.",
                           placeOf(question), batch, need);
    return fmt::format("Nothing fits in {}: batch {} {}. {}", placeOf(question), batch, need,
                       whatWouldFit(question, conclusion));
}

std::string boundary(const Question& question, const Conclusion& conclusion)
{
    const SearchResult& result = conclusion.result;
    const bool isPredicted = conclusion.source == Source::Predicted;
    const std::string fits = fmt::format("Batch {} {} in {}", result.maxBatch,
                                         !isPredicted                ? "fits"
                                         : conclusion.isExtrapolated ? "is extrapolated to fit"
                                                                     : "is predicted to fit",
                                         placeOf(question));
    if (conclusion.isLargestBatch)
        return fmt::format("{}; make_batch gives no more samples than that.", fits);
    if (result.outcome == Outcome::Found)
        return fmt::format("{}, and {} {}.", fits, result.firstFailure, isPredicted ? "not to" : "does not");
    return fmt::format("{}; {}, so larger ones may too.", fits,
                       question.batches.empty() ? "that is the ceiling (--max-batch)"
                                                : "it is the largest listed");
}

std::string recommendation(const Question& question, const Conclusion& conclusion)
{
    const std::string plain =
        fmt::format("{} {}", question.settings.trains() ? "Train with" : "Use", conclusion.recommended);
    if (!question.globalBatch)
        return plain + ".";
    if (const std::optional<Accumulation>& plan = conclusion.accumulation)
        return fmt::format(
            "For a global batch of {}, train with {} × {}{}: {}.", *question.globalBatch, plan->microBatch,
            plan->steps,
            question.settings.gpus > 1 ? fmt::format(" on each of {} GPUs", question.settings.gpus) : "",
            accumulationSettings(question, conclusion));
    return plain + "; there is no room to keep gradients between micro-batches.";
}

double roundToTwoDigits(double value)
{
    const double unit = std::pow(10, std::floor(std::log10(value)) - 1);
    return std::round(value / unit) * unit;
}

std::string speed(const Question& question, const Conclusion& conclusion)
{
    const std::optional<Rate> rate =
        rateOf(question.settings, conclusion.step, conclusion.estimatedSamplesPerSecond);
    if (!rate)
        return "";
    const std::int64_t gpus = question.settings.gpus;
    const bool isForOtherBatch =
        conclusion.recommended != conclusion.result.maxBatch || conclusion.accumulation;
    return fmt::format(" The estimated speed{} is {:.10g} {} a second{}{}.",
                       isForOtherBatch ? fmt::format(" at batch {}", conclusion.result.maxBatch) : "",
                       roundToTwoDigits(rate->perSecond), rate->items, gpus > 1 ? " on each GPU" : "",
                       gpus > mostInOneMachine ? ", if all are linked as fast as in one machine" : "");
}

/// Where the usual headroom is missing, or most of the memory stays unused.
std::string cautions(const Question& question, const Conclusion& conclusion)
{
    const std::optional<Accumulation>& plan = conclusion.accumulation;
    if (plan && plan->steps > 1 && plan->microBatch * 4 <= conclusion.recommended)
        return " A global batch with larger divisors would use the memory better.";
    const std::int64_t batch = plan ? plan->microBatch : conclusion.recommended;
    const bool isTight = conclusion.usage && isNearLimit(conclusion.usage->needed(), question.target);
    return isTight && batch == conclusion.result.maxBatch && conclusion.source == Source::Predicted &&
                   !question.config
               ? " That is within 5% of the limit, so it may still run out of memory."
               : "";
}

} // namespace

std::optional<Rate> rateOf(const Settings& settings, const StepFacts& step,
                           std::optional<double> samplesPerSecond)
{
    if (!samplesPerSecond)
        return std::nullopt;
    // A step of generation gives one token for each sample.
    if (settings.phase == "generate")
        return Rate{"tokens", *samplesPerSecond};
    return step.samplesAreTokens ? Rate{"tokens", *samplesPerSecond * static_cast<double>(settings.seq)}
                                 : Rate{"samples", *samplesPerSecond};
}

std::string answerFor(const Question& question, const Conclusion& conclusion)
{
    const std::string result = conclusion.result.outcome == Outcome::NothingFits
                                   ? nothingFits(question, conclusion)
                                   : boundary(question, conclusion) + " " +
                                         recommendation(question, conclusion) +
                                         cautions(question, conclusion) + speed(question, conclusion);
    std::string answer = result + " " + assumptionsOf(question, conclusion);
    if (question.config)
        return verdictSentence(*question.config, conclusion.verdict, question.target) + " " + answer +
               configCaveats(*question.config);
    return answer + loadingAdvice(question, conclusion);
}

} // namespace tensorbench::memory
