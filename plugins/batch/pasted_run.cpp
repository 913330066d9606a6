// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/batch/pasted_run.h"

#include "core/base/json_text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace tensorbench::memory::pasted {
namespace {

std::string quantisationConfig(const PastedRun& run)
{
    if (run.settings.quantize == "int8")
        return "BitsAndBytesConfig(load_in_8bit=True)";
    return fmt::format(
        R"(BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype={}{}{}))",
        computeType(run), run.settings.quantize == "nf4-double" ? ", bnb_4bit_use_double_quant=True" : "",
        run.settings.shardsOptimizer() ? ", bnb_4bit_quant_storage=" + computeType(run) : "");
}

} // namespace

std::string pythonText(const Json& value)
{
    if (value.is_boolean())
        return value == true ? "True" : "False";
    if (!value.is_structured())
        return jsonText(value);
    std::vector<std::string> items;
    for (const auto& [key, item] : value.items())
        items.push_back((value.is_object() ? jsonText(key) + ": " : "") + pythonText(item));
    return value.is_object() ? fmt::format("{{{}}}", fmt::join(items, ", "))
                             : fmt::format("[{}]", fmt::join(items, ", "));
}

std::string pythonKeywords(const Keywords& keywords, std::string_view separator)
{
    std::vector<std::string> parts;
    for (const auto& [name, value] : keywords)
        parts.push_back(name + "=" + pythonText(value));
    return fmt::format("{}", fmt::join(parts, separator));
}

bool computesInFp16(const PastedRun& run)
{
    return run.settings.precision.ends_with("fp16") || run.target.lacksBf16();
}

std::string computeType(const PastedRun& run)
{
    if (run.settings.precision == "fp32")
        return "torch.float32";
    return computesInFp16(run) ? "torch.float16" : "torch.bfloat16";
}

std::string weightType(const PastedRun& run)
{
    return run.settings.autocasts() && run.settings.quantize.empty() ? "torch.float32" : computeType(run);
}

std::string attentionName(const Settings& settings)
{
    return settings.attention == "flash" ? "flash_attention_2" : settings.attention;
}

Keywords optimizerKeywords(const PastedRun& run, const std::string& key)
{
    static const std::map<std::string, std::string> names{{"adamw", "adamw_torch"},
                                                          {"adamw-fused", "adamw_torch_fused"},
                                                          {"adamw-8bit", "adamw_bnb_8bit"},
                                                          {"adafactor", "adafactor"},
                                                          {"sgd", "sgd"},
                                                          {"momentum", "sgd"}};
    Keywords keywords{{key, names.at(run.settings.optimizer)}};
    if (run.settings.optimizer == "momentum")
        keywords.emplace_back("optim_args", "momentum=0.9");
    return keywords;
}

void addSyncing(const PastedRun& run, Keywords& keywords)
{
    if (run.settings.shardsOptimizer() && run.plan.steps > 1)
        keywords.emplace_back("accelerator_config",
                              Json{{"gradient_accumulation_kwargs", {{"sync_each_batch", true}}}});
}

Keywords trainerArguments(const PastedRun& run)
{
    const Settings& settings = run.settings;
    Keywords arguments{{"per_device_train_batch_size", run.plan.microBatch},
                       {"gradient_accumulation_steps", run.plan.steps},
                       {"gradient_checkpointing", settings.checkpointing}};
    if (!run.step.ownStep)
        arguments.emplace_back(computesInFp16(run) ? "fp16" : "bf16", settings.autocasts());
    if (!run.step.ownOptimizer)
        std::ranges::move(optimizerKeywords(run, "optim"), std::back_inserter(arguments));
    if (settings.fusedLoss)
        arguments.emplace_back("use_liger_kernel", true);
    if (!settings.shardsOptimizer())
        return arguments;
    arguments.emplace_back("fsdp", true);
    arguments.emplace_back("fsdp_config", Json{{"reshard_after_forward", settings.shardsWeights()}});
    addSyncing(run, arguments);
    return arguments;
}

std::vector<std::string> loadingArguments(const PastedRun& run)
{
    // By default from_pretrained keeps the checkpoint's own type.
    std::vector<std::string> arguments{"dtype=" + weightType(run)};
    if (!run.settings.attention.empty())
        arguments.push_back("attn_implementation=" + jsonText(attentionName(run.settings)));
    if (!run.settings.quantize.empty())
        arguments.push_back("quantization_config=" + quantisationConfig(run));
    if (run.model.trustsCode)
        arguments.emplace_back("trust_remote_code=True");
    return arguments;
}

std::string loraConfig(const PastedRun& run)
{
    const std::vector<std::string>& targets = run.settings.loraTargets;
    const bool takesAll = targets.empty() || targets.front() == "all-linear";
    Keywords keywords{{"r", run.settings.loraRank},
                      {"target_modules", takesAll ? Json("all-linear") : Json(targets)}};
    if (run.settings.loraDropout > 0)
        keywords.emplace_back("lora_dropout", run.settings.loraDropout);
    if (run.step.task == "causal-lm" && run.model.library == Library::Transformers)
        keywords.emplace_back("task_type", "CAUSAL_LM");
    // A classifier's head is new, so it trains in full.
    if (run.step.task == "classify" || run.step.task == "image")
        keywords.emplace_back("modules_to_save", run.model.library == Library::Timm
                                                     ? Json::array({"head", "fc", "classifier"})
                                                     : Json::array({"classifier", "score"}));
    return fmt::format("LoraConfig({})", pythonKeywords(keywords));
}

std::string openingComments(const PastedRun& run)
{
    std::string text;
    if (!run.model.namesWeights)
        text += fmt::format("# {} has no weights. Put the model's folder or Hub name in its place.\n",
                            jsonText(run.model.name));
    if (!run.model.overrides.empty())
        text += fmt::format("# Change the model's config too: {}\n", pythonText(run.model.overrides));
    if (run.settings.shardsOptimizer() && !run.settings.shardsWeights() && !run.settings.autocasts())
        text += "# FSDP also keeps a shard of the weights on each GPU, which zero2 does not count.\n";
    return text;
}

} // namespace tensorbench::memory::pasted
