// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/batch/recipe_flags.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/json_text.h"
#include "core/base/text.h"
#include "plugins/common/model_inputs.h"

#include <fmt/format.h>

namespace tensorbench::memory {
namespace {

void takeAdapter(const Job& job, const ModelSource& source, Settings& settings)
{
    const Json& config = source.adapter->config;
    if (const std::string type = bareText(memberOf(config, "peft_type")); lowerCase(type) != "lora")
        badInput("{} is an adapter of the type {}, and only LoRA can be sized. Build it with --script.",
                 source.name, type);
    const Json& rank = memberOf(config, "r");
    if (!rank.is_number_integer() || rank < 1)
        badInput("{}: the adapter's config has no rank r. Use the file that PEFT saved.", source.name);
    if (!job.has("lora"))
        settings.loraRank = rank;
    if (const Json& dropout = memberOf(config, "lora_dropout");
        dropout.is_number() && !job.has("lora_dropout"))
        settings.loraDropout = dropout;
    // A text there is a regular expression, which the engine reads from the config itself.
    if (const Json& targets = memberOf(config, "target_modules");
        targets.is_array() && settings.loraTargets.empty()) {
        for (const Json& name : targets)
            settings.loraTargets.push_back(bareText(name));
    }
}

/// A model that bitsandbytes saved has the plain model's config, with the quantisation added.
void takeQuantisation(ModelSource& source, Settings& settings)
{
    const Json method = memberOf(source.document, "quantization_config");
    if (!method.is_object() || method.empty())
        return;
    const bool is4Bit = memberOf(method, "load_in_4bit") == true;
    if (!is4Bit && memberOf(method, "load_in_8bit") != true)
        badInput("{} is quantised by {}, and only bitsandbytes is modelled. To size the plain model, give "
                 "--override quantization_config=null; for QLoRA, add --quantize nf4.",
                 source.name, bareText(memberOf(method, "quant_method")));
    if (settings.quantize.empty())
        settings.quantize = !is4Bit                                                 ? "int8"
                            : memberOf(method, "bnb_4bit_use_double_quant") == true ? "nf4-double"
                                                                                    : "nf4";
    source.document.erase("quantization_config");
    source.checkpoint.reset();
}

/// Why settings cannot work, and perhaps the change that mends them.
struct Obstacle {
    std::string message;
    std::string repair{};
    Json changes{};
};

std::optional<Obstacle> obstacleTo(const Settings& settings, const Target& target)
{
    if (!settings.quantize.empty() && settings.trains() && settings.loraRank == 0)
        return Obstacle{
            "Quantised weights cannot be trained. Add --lora 16 for QLoRA, or --phase eval or generate.",
            "Use QLoRA of rank 16",
            {{"lora", 16}}};
    if (settings.loraRank == 0 && (!settings.loraTargets.empty() || settings.loraDropout > 0))
        return Obstacle{
            "--lora-targets and --lora-dropout describe a LoRA. Give its rank with --lora, such as 16.",
            "Use LoRA of rank 16",
            {{"lora", 16}}};
    if (settings.quantize == "int8" && settings.shardsWeights())
        return Obstacle{
            "FSDP cannot shard int8 weights, which are no floating-point tensors. Use --quantize nf4.",
            "Use nf4",
            {{"quantize", "nf4"}}};
    const Json sdpa{{"attention", "sdpa"}};
    if (settings.attention == "flash" && (!target.isGpu() || target.capability < 8))
        return Obstacle{
            fmt::format(
                "FlashAttention needs a GPU of compute capability 8.0, such as an A100 or an RTX 3090, and "
                "cannot run on {}{}. Use --attention sdpa.",
                target.isGpu() ? "the " : "", target.name),
            "Use sdpa attention", sdpa};
    if (settings.attention == "flash" && settings.precision == "fp32")
        return Obstacle{
            "FlashAttention computes only in 16 bits. Use --precision amp or bf16, or --attention sdpa.",
            "Use sdpa attention", sdpa};
    if (settings.fusedLoss && settings.phase == "generate")
        return Obstacle{"Generation computes no loss. Leave out --fused-loss."};
    if (!target.isGpu() && (settings.gpus > 1 || settings.expandableSegments))
        return Obstacle{fmt::format("{} applies to GPUs. Name a card with --target, such as a100-80gb.",
                                    settings.gpus > 1 ? "--gpus" : "--allocator"),
                        "Predict for an A100 80 GB",
                        {{"target", "a100-80gb"}, {"device", nullptr}}};
    return std::nullopt;
}

} // namespace

// Frozen weights need no fp32 copy, so they are loaded in 16 bits.
std::string usualPrecision(const Settings& settings, const Target& target)
{
    if (!target.isGpu())
        return "fp32";
    if (settings.trains() && settings.loraRank == 0)
        return "amp";
    if (settings.trains() && !settings.quantize.empty())
        return target.lacksBf16() ? "amp-fp16" : "amp";
    return target.lacksBf16() ? "fp16" : "bf16";
}

bool isPossible(const Settings& settings, const Target& target)
{
    return !obstacleTo(settings, target);
}

Settings askedSettings(const Job& job)
{
    Settings settings{.seq = job.get<std::int64_t>("seq"),
                      .precision = job.find<std::string>("precision").value_or("fp32"),
                      .optimizer = job.get<std::string>("optimizer"),
                      .checkpointing = job.get<std::string>("grad_checkpoint") == "on",
                      .loraRank = job.find<std::int64_t>("lora").value_or(0),
                      .loraDropout = job.find<double>("lora_dropout").value_or(0),
                      .quantize = job.find<std::string>("quantize").value_or(""),
                      .attention = job.find<std::string>("attention").value_or(""),
                      .fusedLoss = job.get<bool>("fused_loss"),
                      .loop = job.get<std::string>("loop"),
                      .phase = job.get<std::string>("phase"),
                      .gpus = job.get<std::int64_t>("gpus"),
                      .shard = job.get<std::string>("shard"),
                      .expandableSegments = job.get<std::string>("allocator") == "expandable"};
    for (const std::string& names : listOf<std::string>(job, "lora_targets")) {
        for (std::string& name : split(names, ", "))
            if (!name.empty())
                settings.loraTargets.push_back(std::move(name));
    }
    return settings;
}

Settings settingsOf(const Job& job, ModelSource& source, const Target& target)
{
    Settings settings = askedSettings(job);
    if (source.adapter)
        takeAdapter(job, source, settings);
    if (!job.has("script"))
        takeQuantisation(source, settings);
    settings.checkpointing = settings.checkpointing && settings.trains();
    settings.precision = job.find<std::string>("precision").value_or(usualPrecision(settings, target));
    if (const std::optional<Obstacle> obstacle = obstacleTo(settings, target)) {
        if (!obstacle->repair.empty())
            job.offer(obstacle->repair, "", obstacle->changes);
        throw BadInput(obstacle->message);
    }
    return settings;
}

Json changesBetween(const Settings& original, const Settings& changed)
{
    Json changes = Json::object();
    const auto add = [&](const char* name, auto Settings::* member) {
        if (changed.*member != original.*member)
            changes[name] = changed.*member;
    };
    add("lora", &Settings::loraRank);
    add("quantize", &Settings::quantize);
    if (changed.checkpointing != original.checkpointing)
        changes["grad_checkpoint"] = changed.checkpointing ? "on" : "off";
    // LoRA and quantisation change the default precision.
    if (changed.precision != original.precision || changed.loraRank != original.loraRank ||
        changed.quantize != original.quantize)
        changes["precision"] = changed.precision;
    add("optimizer", &Settings::optimizer);
    add("attention", &Settings::attention);
    add("loop", &Settings::loop);
    add("fused_loss", &Settings::fusedLoss);
    add("gpus", &Settings::gpus);
    add("shard", &Settings::shard);
    if (changed.expandableSegments != original.expandableSegments)
        changes["allocator"] = changed.expandableSegments ? "expandable" : "default";
    add("seq", &Settings::seq);
    return changes;
}

} // namespace tensorbench::memory
