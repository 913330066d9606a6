// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/inspection/architecture.h"

#include "core/base/documents.h"
#include "core/model/model_config.h"

namespace tensorbench::inspection {

namespace {

/// A family of models, and two pieces of tensor names that mark it.
struct NamingStyle {
    std::string_view name;
    std::array<std::string_view, 2> marks;
};

constexpr auto namingStyles = std::to_array<NamingStyle>({
    {"Llama-style", {"self_attn.q_proj.weight", "mlp.gate_proj.weight"}},
    {"Llama-style", {"attention.wq.weight", "feed_forward.w3.weight"}},
    {"GPT-2-style", {"attn.c_attn.weight", "mlp.c_fc.weight"}},
    {"BERT-style", {"attention.self.query.weight", "word_embeddings.weight"}},
    {"T5-style", {"SelfAttention.q.weight", "DenseReluDense.wo.weight"}},
    {"ViT-style", {"cls_token", "patch_embed"}},
    {"ResNet-style", {"layer1.0.conv1.weight", "layer2.0.downsample.0.weight"}},
});

std::optional<std::int64_t> firstCount(const Json& config, std::initializer_list<std::string> keys)
{
    for (const std::string& key : keys) {
        if (const Json& value = memberOf(config, key.c_str()); value.is_number_integer() && value > 0)
            return value.get<std::int64_t>();
    }
    return std::nullopt;
}

std::optional<Architecture> architectureOfGguf(const Json& metadata)
{
    const Json& stated = memberOf(metadata, "general.architecture");
    if (!stated.is_string())
        return std::nullopt;
    const auto name = stated.get<std::string>();
    return Architecture{.name = name,
                        .layers = firstCount(metadata, {name + ".block_count"}),
                        .width = firstCount(metadata, {name + ".embedding_length"})};
}

/// The keys are those of transformers, timm and diffusers.
std::string nameInConfig(const Json& config)
{
    for (const char* key : {"architectures", "model_type", "architecture", "_class_name"}) {
        const Json& value = memberOf(config, key);
        if (const Json& name = value.is_array() && !value.empty() ? value.front() : value; name.is_string())
            return name.get<std::string>();
    }
    return config.is_object() && describesTinyLiquid(config) ? familyName(Family::TinyLiquid) : "";
}

std::string_view styleOfNames(const Checkpoint& checkpoint)
{
    const auto occurs = [&](std::string_view mark) {
        return std::ranges::any_of(checkpoint.tensors, [&](const TensorView& tensor) {
            return checkpoint.isWeight(tensor) && tensor.path.find(mark) != std::string::npos;
        });
    };
    const auto* const found = std::ranges::find_if(
        namingStyles, [&](const NamingStyle& style) { return std::ranges::all_of(style.marks, occurs); });
    return found == namingStyles.end() ? "" : found->name;
}

} // namespace

std::optional<Architecture> findArchitecture(const Checkpoint& checkpoint)
{
    if (checkpoint.format == CheckpointFormat::Gguf)
        return architectureOfGguf(checkpoint.metadata.values);
    const Json& config = checkpoint.config;
    Architecture found{.name = nameInConfig(config),
                       .width = firstCount(config, {"hidden_size", "n_embd", "d_model", "dim"})};
    // The count of an encoder-decoder or a TinyLiquid with a tower covers only one of its stacks.
    if (memberOf(config, "is_encoder_decoder") != true && !firstCount(config, {"tower_d"}))
        found.layers =
            firstCount(config, {"num_hidden_layers", "n_layer", "n_layers", "num_layers", "n_blocks"});
    if (found.name.empty()) {
        found.name = styleOfNames(checkpoint);
        found.isFromTensorNames = true;
    }
    return found.name.empty() ? std::nullopt : std::optional(found);
}

} // namespace tensorbench::inspection
