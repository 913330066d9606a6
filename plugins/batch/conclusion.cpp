// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/batch/conclusion.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "plugins/batch/assumptions.h"
#include "plugins/batch/recipe_flags.h"

#include <fmt/ranges.h>

#include <cmath>
#include <map>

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

std::string whatWouldFit(const std::vector<Remedy>& remedies, const Settings& original)
{
    constexpr std::size_t mostNamed = 3;
    std::vector<std::string> flags;
    for (const Remedy& remedy : remedies)
        if (remedy.fits && flags.size() < mostNamed)
            flags.push_back(flagsFor(remedy, original));
    if (flags.empty())
        return "It takes a larger --memory-limit or a smaller model.";
    return fmt::format("It should fit with {}.", fmt::join(flags, ", or with "));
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
                       whatWouldFit(conclusion.remedies, question.settings));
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
            settingsToPaste(question, conclusion).front().second);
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
    return fmt::format(" The estimated speed is {:.10g} {} a second{}.", roundToTwoDigits(rate->perSecond),
                       rate->items, question.settings.gpus > 1 ? " on each GPU" : "");
}

/// The arguments of transformers.TrainingArguments, as Python spells their values.
std::vector<std::pair<std::string, std::string>> trainerArguments(const Question& question,
                                                                  const Conclusion& conclusion)
{
    const Settings& settings = question.settings;
    std::vector<std::pair<std::string, std::string>> arguments{
        {"per_device_train_batch_size", std::to_string(conclusion.accumulation->microBatch)},
        {"gradient_accumulation_steps", std::to_string(conclusion.accumulation->steps)},
        {"gradient_checkpointing", conclusion.checkpointing ? "True" : "False"}};
    const bool lacksBf16 = question.target.lacksBf16();
    if (!conclusion.step.ownStep)
        arguments.emplace_back(lacksBf16 ? "fp16" : "bf16", settings.precision == "amp" ? "True" : "False");
    if (conclusion.step.ownOptimizer)
        return arguments;
    const std::map<std::string, std::string> names{{"adamw", "adamw_torch"},
                                                   {"adamw-fused", "adamw_torch_fused"},
                                                   {"adamw-8bit", "adamw_bnb_8bit"},
                                                   {"adafactor", "adafactor"},
                                                   {"sgd", "sgd"},
                                                   {"momentum", "sgd"}};
    arguments.emplace_back("optim", fmt::format("\"{}\"", names.at(settings.optimizer)));
    if (settings.optimizer == "momentum")
        arguments.emplace_back("optim_args", "\"momentum=0.9\"");
    return arguments;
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
                                         recommendation(question, conclusion) + speed(question, conclusion);
    std::string answer = result + " " + assumptionsOf(question, conclusion);
    if (conclusion.accumulation && !conclusion.step.ownStep)
        answer +=
            fmt::format(" Load the model with {}.", settingsToPaste(question, conclusion).back().second);
    return answer;
}

std::string flagsFor(const Remedy& remedy, const Settings& original)
{
    if (!remedy.card.empty())
        return "--target " + remedy.card;
    return remedy.settings == original ? "the given settings" : flagsBetween(original, remedy.settings);
}

std::vector<std::pair<std::string, std::string>> settingsToPaste(const Question& question,
                                                                 const Conclusion& conclusion)
{
    std::vector<std::string> keywords, flags;
    for (const auto& [name, value] : trainerArguments(question, conclusion)) {
        keywords.push_back(fmt::format("{}={}", name, value));
        flags.push_back(fmt::format("--{} {}", name, replaceAll(value, "\"", "")));
    }
    const auto [microBatch, steps] = *conclusion.accumulation;
    std::vector<std::pair<std::string, std::string>> settings{
        {"transformers", fmt::format("{}", fmt::join(keywords, ", "))},
        {"command line", fmt::format("{}", fmt::join(flags, " "))},
        {"Lightning", fmt::format("batch_size={}, accumulate_grad_batches={}", microBatch, steps)},
        {"DeepSpeed",
         fmt::format(R"("train_micro_batch_size_per_gpu": {}, "gradient_accumulation_steps": {})", microBatch,
                     steps)}};
    if (conclusion.step.ownStep)
        return settings;
    const std::string& precision = question.settings.precision;
    const bool lacksBf16 = question.target.lacksBf16();
    const std::string half = lacksBf16 ? "16" : "bf16";
    settings[2].second +=
        fmt::format(", precision=\"{}\"",
                    precision == "fp32" ? "32-true" : half + (precision == "amp" ? "-mixed" : "-true"));
    // By default from_pretrained keeps the checkpoint's own type.
    settings.emplace_back("from_pretrained", precision != "bf16" ? "dtype=torch.float32"
                                             : lacksBf16         ? "dtype=torch.float16"
                                                                 : "dtype=torch.bfloat16");
    return settings;
}

} // namespace tensorbench::memory
