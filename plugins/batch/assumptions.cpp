// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/batch/assumptions.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/memory/recipes/recipe.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tensorbench::memory {
namespace {

std::string sampleOf(const Settings& settings, const StepFacts& step)
{
    const std::int64_t tokens = step.mostTokens > 0 ? std::min(settings.seq, step.mostTokens) : settings.seq;
    std::string image = fmt::format("images of {0} × {0}", step.imageSize);
    if (step.task == "image")
        return image;
    if (step.task == "contrastive")
        return fmt::format("{} with captions of {} tokens", image, tokens);
    if (step.task == "speech")
        return fmt::format("{} frames of sound and {} tokens a sample", step.audioFrames, tokens);
    if (step.task == "seq2seq")
        return fmt::format("{0} tokens in and {0} out", tokens);
    if (!step.samplesAreTokens)
        return step.variedBatches ? "the largest batch that make_batch drew" : "the script's own batches";
    if (settings.phase == "generate")
        return fmt::format("{} tokens of prompt and answer together", tokens);
    return fmt::format("{} tokens a sample", tokens);
}

std::vector<std::string> recipeParts(const Settings& settings, const StepFacts& step)
{
    std::vector<std::string> parts;
    const auto addIf = [&](bool condition, const std::string& part) {
        if (condition)
            parts.push_back(part);
    };
    addIf(!settings.trains(), settings.phase == "eval" ? "evaluation" : "generation with a key-value cache");
    addIf(step.task == "masked-lm", "masked-language training");
    addIf(step.task == "classify", "a classifier's head");
    addIf(settings.loraRank > 0,
          fmt::format("LoRA of rank {}{}", settings.loraRank,
                      settings.loraTargets.empty()
                          ? ""
                          : shortened(fmt::format(" on {}", fmt::join(settings.loraTargets, " ")), 90)));
    addIf(!settings.quantize.empty(), settings.quantize + " weights");
    addIf(!settings.attention.empty(), settings.attention + " attention");
    addIf(settings.fusedLoss, "a fused loss");
    addIf(settings.loop != "trainer", "the " + settings.loop + " loop");
    addIf(step.ownRanks > 0, fmt::format("the script's own sharding over {} GPUs", step.ownRanks));
    addIf(step.ownRanks == 0 && settings.gpus > 1,
          settings.trains() || settings.shardsWeights() ? settings.shard : "a whole copy on each GPU");
    addIf(settings.expandableSegments, "expandable segments");
    addIf(step.ownStep, "the precision and optimizer of train_step");
    addIf(!step.ownStep, settings.precision + " precision");
    addIf(!step.ownStep && settings.trains(),
          step.ownOptimizer ? "the script's optimizer" : "the " + settings.optimizer + " optimizer");
    return parts;
}

void addRecipeWarnings(const Question& question, const Conclusion& conclusion,
                       std::vector<std::string>& warnings)
{
    const Settings& settings = question.settings;
    const StepFacts& step = conclusion.step;
    const std::string precision = saferPrecision(question, step);
    if (!precision.empty() && settings.usesBf16())
        warnings.push_back(
            fmt::format("The {} has no bf16 arithmetic: Trainer refuses bf16 there, and plain PyTorch "
                        "emulates it slowly, with an attention that stores every score. Use --precision {}.",
                        question.target.name, precision));
    else if (!precision.empty())
        warnings.emplace_back("Weights that train in fp16 usually diverge, and GradScaler refuses them. Use "
                              "--precision amp-fp16.");
    if (!settings.quantize.empty() && step.hasFusedExperts)
        warnings.emplace_back(
            "The experts are counted as quantised. from_pretrained alone leaves them in 16 bits, because "
            "they are not linear layers. Quantise them too, as Axolotl's quantize_moe_experts does.");
    if (settings.shardsOptimizer() && conclusion.accumulation && conclusion.accumulation->steps > 1)
        warnings.emplace_back("This assumes that gradients are reduced after every micro-batch. Under "
                              "no_sync, FSDP keeps them whole on each GPU; in Trainer, set sync_each_batch.");
    if (usesStandIns(settings) && conclusion.source == Source::Measured)
        warnings.emplace_back(
            "The real trials used stand-ins for bitsandbytes and Liger, which allocate as these do but "
            "compute nothing useful. Their times are left out; --command runs the real libraries.");
    if (step.ownRanks > 0 && settings.shardsOptimizer())
        warnings.emplace_back("--shard has no effect: the script spreads its model over the GPUs itself.");
    if (step.ownRanks > 0 && step.ownRanks != settings.gpus)
        warnings.push_back(fmt::format("The script's process group has {0} ranks. Give --gpus {0} to count "
                                       "NCCL's memory and to split a global batch.",
                                       step.ownRanks));
}

} // namespace

std::string saferPrecision(const Question& question, const StepFacts& step)
{
    const Settings& settings = question.settings;
    const bool trainsInFull = settings.trains() && settings.loraRank == 0;
    if (step.ownStep)
        return "";
    if (question.target.lacksBf16() && settings.usesBf16())
        return settings.autocasts() || trainsInFull ? "amp-fp16" : "fp16";
    return settings.precision == "fp16" && trainsInFull ? "amp-fp16" : "";
}

bool exceedsCard(const Target& target)
{
    return !target.isHere() && target.cardBytes > 0 && target.limit > target.cardBytes / 10 * 11;
}

std::string assumptionsOf(const Question& question, const Conclusion& conclusion)
{
    const Settings& settings = question.settings;
    std::vector<std::string> parts = recipeParts(settings, conclusion.step);
    parts.insert(parts.begin(), sampleOf(settings, conclusion.step));
    if (settings.trains())
        parts.emplace_back(conclusion.checkpointing ? "checkpointing on" : "checkpointing off");
    std::string text =
        fmt::format("This assumes {} and {}.", fmt::join(parts.begin(), parts.end() - 1, ", "), parts.back());
    if (settings.checkpointing && !conclusion.checkpointing && !conclusion.step.task.empty())
        text += " This model has no checkpointing.";
    if (conclusion.checkpointing && conclusion.step.task == "image")
        text += " Most image classifiers train without it; if yours does, give --grad-checkpoint off.";
    if (!conclusion.step.idleOptimizers.empty())
        text += " It leaves out the state of an optimizer that never stepped.";
    if (conclusion.isExtrapolated)
        text += question.target.isHere() ? " It is extrapolated from real runs of small batches."
                                         : " It is extrapolated from real runs of small batches on this CPU, "
                                           "and can be too high for a GPU.";
    else if (conclusion.unchecked)
        text += " It is scaled from other batch sizes, and was not checked at this one.";
    return text;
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
        warnings.push_back(fmt::format(
            "An optimizer never stepped in 64 calls of train_step ({}), so its state is not counted and "
            "training needs more memory. Make it step sooner while you size the batch.",
            fmt::join(step.idleOptimizers, ", ")));
    if (step.variedBatches)
        warnings.push_back(fmt::format(
            "make_batch gives different shapes for one size, so each size is judged by the largest of about "
            "{} draws, such as {}. A longer sample than any of those would need more memory.",
            step.variedBatches->draws,
            shortened(fmt::format("{}", fmt::join(step.variedBatches->largestShapes, " ")), 200)));
    if (!step.surveyFault.empty())
        warnings.push_back(fmt::format(
            "make_batch failed in {}, so later batches were not seen. A larger one would need more memory.",
            step.surveyFault));
    if (const Target& card = question.target; exceedsCard(card))
        warnings.push_back(fmt::format("--memory-limit is more than the {} that the {} has.",
                                       formatBytes(static_cast<double>(card.cardBytes)), card.name));
    addRecipeWarnings(question, conclusion, warnings);
    return warnings;
}

} // namespace tensorbench::memory
