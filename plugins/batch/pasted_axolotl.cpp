// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/batch/pasted_axolotl.h"

#include "core/base/json_text.h"

#include <fmt/format.h>

#include <algorithm>

namespace tensorbench::memory::pasted {
namespace {

void addAxolotlAdapter(const PastedRun& run, Keywords& keys)
{
    const Settings& settings = run.settings;
    const bool is4Bit = settings.quantize.starts_with("nf4");
    keys.insert(keys.end(), {{"adapter", is4Bit ? "qlora" : "lora"},
                             {"lora_r", settings.loraRank},
                             {"lora_alpha", 2 * settings.loraRank},
                             {"lora_dropout", settings.loraDropout}});
    if (settings.loraTargets.empty() || settings.loraTargets.front() == "all-linear")
        keys.emplace_back("lora_target_linear", true);
    else
        keys.emplace_back("lora_target_modules", settings.loraTargets);
    if (!run.model.adapter.empty())
        keys.emplace_back("lora_model_dir", run.model.adapter);
    if (!settings.quantize.empty())
        keys.emplace_back(is4Bit ? "load_in_4bit" : "load_in_8bit", true);
    if (settings.quantize == "nf4")
        keys.emplace_back("bnb_config_kwargs", Json{{"bnb_4bit_use_double_quant", false}});
}

} // namespace

std::string axolotlConfig(const PastedRun& run)
{
    const Settings& settings = run.settings;
    const bool isHalf = settings.precision != "fp32";
    Keywords keys{{"base_model", run.model.name},
                  {"sequence_len", settings.seq},
                  {"micro_batch_size", run.plan.microBatch},
                  {"gradient_accumulation_steps", run.plan.steps},
                  {"gradient_checkpointing", settings.checkpointing},
                  {"bf16", isHalf && !computesInFp16(run)},
                  {"fp16", isHalf && computesInFp16(run)}};
    std::ranges::move(optimizerKeywords(run, "optimizer"), std::back_inserter(keys));
    if (!settings.attention.empty())
        keys.emplace_back("attn_implementation", attentionName(settings));
    if (run.model.trustsCode)
        keys.emplace_back("trust_remote_code", true);
    if (settings.loraRank > 0)
        addAxolotlAdapter(run, keys);
    if (settings.fusedLoss)
        keys.insert(keys.end(), {{"plugins", Json::array({"axolotl.integrations.liger.LigerPlugin"})},
                                 {"liger_fused_linear_cross_entropy", true}});
    if (settings.shardsOptimizer())
        keys.insert(keys.end(), {{"fsdp_version", 2},
                                 {"fsdp_config",
                                  {{"reshard_after_forward", settings.shardsWeights()},
                                   {"auto_wrap_policy", "TRANSFORMER_BASED_WRAP"}}}});
    addSyncing(run, keys);

    std::string text = openingComments(run);
    if (settings.gpus > 1)
        text += fmt::format("# Run it on {} GPUs.\n", settings.gpus);
    const bool keepsFp32 = settings.shardsOptimizer() && settings.loraRank == 0;
    if (isHalf && keepsFp32 && !settings.autocasts())
        text +=
            "# Under FSDP, Axolotl keeps fp32 shards, which need more memory. --precision amp sizes that.\n";
    else if (settings.autocasts() && !keepsFp32 && settings.quantize.empty())
        text += "# Axolotl loads the weights in 16 bits, which needs less memory than amp.\n";
    else if (isHalf && !keepsFp32 && settings.loraRank == 0 && settings.attention != "flash")
        text += "# Without flash attention, Axolotl trains the embeddings and norms in fp32, which needs "
                "more memory.\n";
    for (const auto& [key, value] : keys)
        text += fmt::format("{}: {}\n", key, jsonText(value));
    return text;
}

} // namespace tensorbench::memory::pasted
