// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/batch/pasted_settings.h"

#include "core/base/documents.h"
#include "core/base/json_text.h"
#include "core/base/text.h"
#include "plugins/batch/pasted_axolotl.h"
#include "plugins/batch/pasted_programs.h"
#include "plugins/common/model_inputs.h"

#include <fmt/ranges.h>

namespace tensorbench::memory {
namespace pasted {
namespace {

std::string loadingKeywords(const PastedRun& run)
{
    return fmt::format("{}", fmt::join(loadingArguments(run), ", "));
}

std::string commandLineFlags(const PastedRun& run)
{
    std::vector<std::string> words;
    for (const auto& [name, value] : trainerArguments(run)) {
        words.push_back("--" + name);
        // A word after --fsdp would be read as the name of a sharding strategy.
        if (name != "fsdp")
            words.push_back(value.is_boolean() ? pythonText(value) : bareText(value));
    }
    return shellCommand(words);
}

std::string lightningKeywords(const PastedRun& run)
{
    Keywords keywords{{"batch_size", run.plan.microBatch}, {"accumulate_grad_batches", run.plan.steps}};
    const std::string half = computesInFp16(run) ? "16" : "bf16";
    if (!run.step.ownStep)
        keywords.emplace_back("precision", run.settings.precision == "fp32"
                                               ? "32-true"
                                               : half + (run.settings.autocasts() ? "-mixed" : "-true"));
    return pythonKeywords(keywords);
}

/// Each framework with its text.
std::vector<std::pair<std::string, std::string>> settingsToPaste(const PastedRun& run)
{
    std::vector<std::pair<std::string, std::string>> rows{
        {"transformers", pythonKeywords(trainerArguments(run))},
        {"command line", commandLineFlags(run)},
        {"Lightning", lightningKeywords(run)},
        {"DeepSpeed",
         fmt::format(R"("train_micro_batch_size_per_gpu": {}, "gradient_accumulation_steps": {})",
                     run.plan.microBatch, run.plan.steps)}};
    if (run.step.ownStep)
        return rows;
    rows.emplace_back("from_pretrained", loadingKeywords(run));
    if (run.settings.loraRank > 0)
        rows.emplace_back("peft", loraConfig(run));
    if (run.model.library == Library::Transformers)
        rows.emplace_back("Trainer", trainerProgram(run));
    if (run.model.library == Library::Transformers && run.step.task == "causal-lm")
        rows.emplace_back("Axolotl", axolotlConfig(run));
    if (run.step.ownRanks == 0)
        rows.emplace_back("PyTorch", pytorchProgram(run));
    return rows;
}

} // namespace
} // namespace pasted

PastedModel pastedModelOf(const Job& job, const ModelSource& source, const models::Traits& traits)
{
    PastedModel model{.overrides = listOf<std::string>(job, "override")};
    if (traits.isScript || describesTinyLiquid(source.document))
        return model;
    if (memberOf(source.document, "model_type") == "timm") {
        model.library = PastedModel::Library::Timm;
        model.name = bareText(memberOf(source.document, "architecture"));
        return model;
    }
    model.library = PastedModel::Library::Transformers;
    model.name = source.adapter ? source.adapter->base : source.name;
    std::error_code missing;
    const bool isFile = std::filesystem::is_regular_file(model.name, missing);
    model.namesWeights = !source.isPreset && (!isFile || source.checkpoint);
    if (isFile && source.checkpoint)
        model.name = source.folder;
    model.trustsCode = job.get<bool>("trust_remote_code");
    model.className =
        traits.libraryClass.empty() || model.trustsCode ? "AutoModelForCausalLM" : traits.libraryClass;
    if (source.adapter && !job.has("lora") && !job.has("lora_targets") && !job.has("lora_dropout"))
        model.adapter = source.name;
    return model;
}

std::string accumulationSettings(const Question& question, const Conclusion& conclusion)
{
    const pasted::PastedRun run(question, conclusion);
    if (!question.config)
        return pasted::pythonKeywords(pasted::trainerArguments(run));
    return fmt::format("{} {}, gradient_accumulation_steps {}", question.config->batchKey,
                       run.plan.microBatch, run.plan.steps);
}

std::string loadingAdvice(const Question& question, const Conclusion& conclusion)
{
    if (!conclusion.accumulation || conclusion.step.ownStep)
        return "";
    const pasted::PastedRun run(question, conclusion);
    const bool needsMore = run.settings.loraRank > 0 || run.settings.expandableSegments;
    return fmt::format(" Load the model with {}.{}", pasted::loadingKeywords(run),
                       needsMore ? " --paste gives the rest of the set-up." : "");
}

void showPastedSettings(const Job& job, const Question& question, const Conclusion& conclusion)
{
    if (!question.settings.trains())
        return;
    job.table("accumulation", "Settings to paste", {{"framework", "", "For"}, {"setting", "", "Paste"}});
    // Real trials may still correct a prediction, and printed text cannot be taken back.
    const bool isFinal = question.mode != Mode::Auto || conclusion.source == Source::Measured;
    const std::string wanted = isFinal ? job.find<std::string>("paste").value_or("") : "";
    const bool fits = question.globalBatch ? conclusion.accumulation.has_value() : conclusion.recommended > 0;
    if (!fits) {
        if (!wanted.empty())
            job.warn("--paste has nothing to print, since no batch fits. Add the flags of settings that do.");
        return;
    }
    bool hasPrinted = false;
    for (const auto& [framework, text] : pasted::settingsToPaste(pasted::PastedRun(question, conclusion))) {
        job.row("accumulation", {framework, text});
        if (lowerCase(framework) == wanted) {
            job.print(text);
            hasPrinted = true;
        }
    }
    if (!wanted.empty() && !hasPrinted)
        job.warn(fmt::format(
            "--paste {} has nothing to print. trainer is for models of transformers, axolotl for its causal "
            "language models, and pytorch for any model that brings no step or sharding of its own.",
            wanted));
}

} // namespace tensorbench::memory
