// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/batch/conclusion.h"

#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/ranges.h>

#include <map>

namespace tensorbench::memory {
namespace {

std::string placeOf(const Target& target)
{
    return fmt::format("{} on {}{}", formatBytes(static_cast<double>(target.limit)),
                       target.isGpu() ? "the " : "", target.name);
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
            formatBytes(static_cast<double>(conclusion.usage->reserved + question.target.contextBytes)),
            conclusion.usageSource == Source::Predicted ? " (predicted)" : "");
    if (batch > 1 && !question.batches.empty())
        return fmt::format("None of the listed sizes fits in {}: batch {} {}. Try smaller ones, or leave out "
                           "--batches.",
                           placeOf(question.target), batch, need);
    return fmt::format("Nothing fits in {}: batch {} {}. {}", placeOf(question.target), batch, need,
                       whatWouldFit(conclusion.remedies, question.settings));
}

std::string boundary(const Question& question, const Conclusion& conclusion)
{
    const SearchResult& result = conclusion.result;
    const bool isPredicted = conclusion.source == Source::Predicted;
    const std::string fits =
        fmt::format("Batch {} {} in {}", result.maxBatch, isPredicted ? "is predicted to fit" : "fits",
                    placeOf(question.target));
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
    const std::string plain = fmt::format("Train with {}", conclusion.recommended);
    if (!question.globalBatch)
        return plain + ".";
    if (const std::optional<Accumulation>& plan = conclusion.accumulation)
        return fmt::format("For a global batch of {}, train with {} × {}: {}.", *question.globalBatch,
                           plan->microBatch, plan->steps,
                           settingsToPaste(question, conclusion).front().second);
    return plain + "; there is no room to keep gradients between micro-batches.";
}

std::string assumptions(const Settings& settings, const Conclusion& conclusion)
{
    const StepFacts& step = conclusion.step;
    std::vector<std::string> parts;
    if (step.samplesAreTokens)
        parts.push_back(fmt::format("{} tokens a sample", settings.seq));
    else
        parts.emplace_back(step.variedBatches ? "the largest batch that make_batch drew"
                                              : "the script's own batches");
    if (step.ownStep)
        parts.emplace_back("the precision and optimizer of train_step");
    else
        parts.insert(parts.end(), {settings.precision + " precision",
                                   step.ownOptimizer ? "the script's optimizer"
                                                     : "the " + settings.optimizer + " optimizer"});
    std::string text = fmt::format("This assumes {} and checkpointing {}.", fmt::join(parts, ", "),
                                   conclusion.checkpointing ? "on" : "off");
    if (!step.idleOptimizers.empty())
        text += " It leaves out the state of an optimizer that never stepped.";
    if (conclusion.isExtrapolated)
        text += " It is extrapolated from real runs of small batches.";
    else if (conclusion.unchecked)
        text += " It is scaled from other batch sizes, and was not checked at this one.";
    return text;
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
    const bool lacksBf16 = question.target.isGpu() && question.target.capability < 8;
    if (!conclusion.step.ownStep)
        arguments.emplace_back(lacksBf16 ? "fp16" : "bf16", settings.precision == "amp" ? "True" : "False");
    if (conclusion.step.ownOptimizer)
        return arguments;
    const std::map<std::string, std::string> names{
        {"adamw", "adamw_torch"}, {"adamw-fused", "adamw_torch_fused"}, {"sgd", "sgd"}, {"momentum", "sgd"}};
    arguments.emplace_back("optim", fmt::format("\"{}\"", names.at(settings.optimizer)));
    if (settings.optimizer == "momentum")
        arguments.emplace_back("optim_args", "\"momentum=0.9\"");
    return arguments;
}

} // namespace

std::string answerFor(const Question& question, const Conclusion& conclusion)
{
    const std::string result =
        conclusion.result.outcome == Outcome::NothingFits
            ? nothingFits(question, conclusion)
            : boundary(question, conclusion) + " " + recommendation(question, conclusion);
    std::string answer = result + " " + assumptions(question.settings, conclusion);
    if (conclusion.accumulation && !conclusion.step.ownStep)
        answer +=
            fmt::format(" Load the model with {}.", settingsToPaste(question, conclusion).back().second);
    return answer;
}

std::vector<std::string> warningsFor(const Question& question, const Conclusion& conclusion)
{
    const StepFacts& step = conclusion.step;
    std::vector<std::string> warnings;
    if (const auto& error = conclusion.unchecked; error && question.mode == Mode::Predict)
        warnings.push_back(
            fmt::format("The prediction for batch {} was not checked by a trace at that size: {}. Confirm it "
                        "with real steps.",
                        conclusion.result.decidingBatch(),
                        error->empty() ? "it would take too long" : "that failed with " + *error));
    if (!step.idleOptimizers.empty())
        warnings.push_back(fmt::format("An optimizer never stepped in 64 calls of train_step ({}), so its "
                                       "state is not counted and training "
                                       "needs more memory. Make it step sooner while you size the batch.",
                                       fmt::join(step.idleOptimizers, ", ")));
    if (step.variedBatches)
        warnings.push_back(fmt::format(
            "make_batch gives different shapes for one size, so each size is judged by the largest of about "
            "{} draws, "
            "such as {}. A longer sample than any of those would need more memory.",
            step.variedBatches->draws,
            shortened(fmt::format("{}", fmt::join(step.variedBatches->largestShapes, " ")), 200)));
    return warnings;
}

std::string flagsFor(const Remedy& remedy, const Settings& original)
{
    if (!remedy.card.empty())
        return "--target " + remedy.card;
    const Settings& changed = remedy.settings;
    std::vector<std::string> flags;
    if (changed.checkpointing != original.checkpointing)
        flags.emplace_back("--grad-checkpoint on");
    if (changed.precision != original.precision)
        flags.push_back("--precision " + changed.precision);
    if (changed.optimizer != original.optimizer)
        flags.push_back("--optimizer " + changed.optimizer);
    if (changed.seq != original.seq)
        flags.push_back(fmt::format("--seq {}", changed.seq));
    return fmt::format("{}", fmt::join(flags, " "));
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
    const bool lacksBf16 = question.target.isGpu() && question.target.capability < 8;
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
