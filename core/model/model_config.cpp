// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/model_config.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/model/config_reader.h"
#include "core/model/rope.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

namespace tensorbench {
namespace {

constexpr std::int64_t maxVocabulary = std::int64_t{1} << 24;

struct FamilyNames {
    Family family;
    const char* name;
    const char* modelType;
    const char* causalClass;
    const char* baseClass;
};

constexpr std::array families{
    FamilyNames{Family::Llama, "Llama", "llama", "llamaforcausallm", "llamamodel"},
    FamilyNames{Family::Qwen2, "Qwen2", "qwen2", "qwen2forcausallm", "qwen2model"},
    FamilyNames{Family::Qwen3, "Qwen3", "qwen3", "qwen3forcausallm", "qwen3model"},
    FamilyNames{Family::Gpt2, "GPT-2", "gpt2", "gpt2lmheadmodel", "gpt2model"},
    FamilyNames{Family::TinyLiquid, "TinyLiquid", "tinyliquid", "tinyliquid", "tinyliquid"},
};

/// Keys that switch on something we lack whenever they are set.
constexpr std::array<std::pair<const char*, const char*>, 19> unimplementedFeatures{{
    {"quantization_config", "quantised weights"},
    {"auto_map", "a model's custom code"},
    {"is_encoder_decoder", "encoder-decoder models"},
    {"add_cross_attention", "cross-attention"},
    {"pruned_heads", "pruned heads"},
    {"per_layer_config", "settings that differ by layer"},
    {"use_sliding_window", "sliding_window attention"},
    {"attention_chunk_size", "chunked attention"},
    {"dual_chunk_attention_config", "chunked attention"},
    {"num_experts", "mixtures of experts"},
    {"num_local_experts", "mixtures of experts"},
    {"attn_logit_softcapping", "soft-capping"},
    {"final_logit_softcapping", "soft-capping"},
    {"clip_qkv", "clipped projections"},
    {"use_qk_norm", "that norm outside Qwen3"},
    {"rope_interleaved", "interleaved RoPE"},
    {"use_mrope", "multimodal RoPE"},
    {"no_rope_layers", "layers without RoPE"},
    {"alibi", "ALiBi"},
}};

bool isSwitchedOn(const Json* value)
{
    return value != nullptr && *value != false && *value != 0 && !value->empty();
}

std::string architectureOf(ConfigReader& reader)
{
    const Json* list = reader.find("architectures");
    const bool isNamed = list != nullptr && list->is_array() && !list->empty() && list->front().is_string();
    return isNamed ? lowerCase(list->front().get<std::string>()) : "";
}

Family readFamily(ConfigReader& reader)
{
    const std::string type = reader.text("model_type", "");
    const std::string architecture = architectureOf(reader);
    if (describesTinyLiquid(reader.object()))
        return Family::TinyLiquid;
    for (const FamilyNames& names : families) {
        const bool isKnownClass = architecture == names.causalClass || architecture == names.baseClass;
        if (type == names.modelType && !isKnownClass && !architecture.empty())
            reader.unimplemented("architectures", "that class, only causal language models");
        if (type == names.modelType || (type.empty() && isKnownClass))
            return names.family;
    }
    if (type.empty())
        reader.invalid("model_type",
                       "a model's type in transformers, such as llama (other models need --script)");
    reader.unimplemented("model_type", "that family, only llama, qwen2, qwen3, gpt2 and tinyliquid");
}

void refuseUnimplemented(ConfigReader& reader, Family family)
{
    for (const auto& [key, feature] : unimplementedFeatures) {
        if (isSwitchedOn(reader.find(key)))
            reader.unimplemented(key, feature);
    }
    // Qwen's configs name a window that use_sliding_window then switches off.
    if (isSwitchedOn(reader.find("sliding_window")) && family != Family::Qwen2 && family != Family::Qwen3)
        reader.unimplemented("sliding_window", "sliding-window attention");
    if (!reader.flag("is_causal", true))
        reader.unimplemented("is_causal", "bidirectional attention");
    if (const Json* types = reader.find("layer_types")) {
        if (std::any_of(types->begin(), types->end(),
                        [](const Json& type) { return type != "full_attention"; }))
            reader.unimplemented("layer_types",
                                 "layers other than full_attention, such as sliding_attention");
    }
}

Activation readActivation(ConfigReader& reader, const std::string& key, const std::string& fallback)
{
    const std::map<std::string, Activation> known{
        {"silu", Activation::Silu},         {"swish", Activation::Silu},
        {"relu", Activation::Relu},         {"gelu", Activation::Gelu},
        {"gelu_new", Activation::GeluNew},  {"gelu_pytorch_tanh", Activation::GeluTanh},
        {"gelu_fast", Activation::GeluNew},
    };
    const auto found = known.find(reader.text(key, fallback));
    if (found == known.end())
        reader.unimplemented(key, "that activation");
    return found->second;
}

void readLlamaHeads(ConfigReader& reader, ModelConfig& config)
{
    config.heads = reader.integer("num_attention_heads", std::nullopt);
    config.kvHeads = reader.integer("num_key_value_heads", config.heads);
    if (config.heads % config.kvHeads != 0)
        reader.invalid("num_key_value_heads", fmt::format("a divisor of the {} heads", config.heads));
    if (config.family == Family::Llama && config.width % config.heads != 0)
        reader.invalid("num_attention_heads", fmt::format("a divisor of hidden_size, {}", config.width));
    constexpr std::int64_t qwen3HeadDim = 128;
    config.headDim = reader.integer("head_dim", config.family == Family::Qwen3 ? qwen3HeadDim
                                                                               : config.width / config.heads);
    if (config.headDim % 2 != 0 || config.headDim == 0 || config.headDim * config.heads > maxModelDimension)
        reader.invalid("head_dim", fmt::format("even for RoPE, and at most {} (it is {} here)",
                                               maxModelDimension / config.heads, config.headDim));
}

void readLlama(ConfigReader& reader, ModelConfig& config)
{
    const bool isLlama = config.family == Family::Llama;
    config.vocabulary = reader.integer("vocab_size", isLlama ? 32'000 : 151'936, 1, maxVocabulary);
    config.width = reader.integer("hidden_size", std::nullopt);
    config.layers = reader.integer("num_hidden_layers", std::nullopt, 1, maxModelLayers);
    config.mlp = reader.integer("intermediate_size", std::nullopt);
    readLlamaHeads(reader, config);
    config.positions =
        reader.integer("max_position_embeddings", isLlama ? 2048 : 32'768, 1, maxModelPositions);
    config.tied = reader.flag("tie_word_embeddings", false);
    config.normEps = reader.fraction("rms_norm_eps", 1e-6);
    config.activation = readActivation(reader, "hidden_act", "silu");
    config.attentionDropout = reader.fraction("attention_dropout", 0);
    config.rope = readRope(reader, config);

    const std::int64_t padding = reader.integer("pad_token_id", -1, -maxVocabulary, maxVocabulary);
    config.paddingToken = padding >= 0 && padding < config.vocabulary ? padding : -1;

    // Qwen2 has its three biases whatever the config says.
    const bool attentionBias = reader.flag("attention_bias", false);
    config.qkvBias = attentionBias || config.family == Family::Qwen2;
    config.outputBias = attentionBias && config.family != Family::Qwen2;
    config.mlpBias = reader.flag("mlp_bias", false);
    if (config.mlpBias && !isLlama)
        reader.unimplemented("mlp_bias", "biases in Qwen's MLP");
}

void readGpt2(ConfigReader& reader, ModelConfig& config)
{
    const auto size = [&](const char* key, const char* alias, std::int64_t fallback, std::int64_t maximum) {
        const bool usesAlias = findMember(reader.object(), alias) != nullptr;
        const std::int64_t value = reader.integer(key, fallback, 1, maximum);
        return usesAlias || reader.find(key) == nullptr ? reader.integer(alias, value, 1, maximum) : value;
    };
    config.vocabulary = reader.integer("vocab_size", 50'257, 1, maxVocabulary);
    config.width = size("n_embd", "hidden_size", 768, maxModelDimension);
    config.layers = size("n_layer", "num_hidden_layers", 12, maxModelLayers);
    config.heads = size("n_head", "num_attention_heads", 12, maxModelDimension);
    config.positions = size("n_positions", "max_position_embeddings", 1024, maxModelPositions);
    if (config.width % config.heads != 0)
        reader.invalid("n_head", fmt::format("a divisor of n_embd, {}", config.width));
    config.kvHeads = config.heads;
    config.headDim = config.width / config.heads;
    config.mlp = reader.integer("n_inner", 4 * config.width);
    config.tied = reader.flag("tie_word_embeddings", true);
    config.normEps = reader.fraction("layer_norm_epsilon", 1e-5);
    config.activation = readActivation(reader, "activation_function", "gelu_new");
    config.qkvBias = config.outputBias = config.mlpBias = true;
    config.attentionDropout = reader.fraction("attn_pdrop", 0.1);
    config.residualDropout = reader.fraction("resid_pdrop", 0.1);
    config.embeddingDropout = reader.fraction("embd_pdrop", 0.1);
    config.scaleAttention = reader.flag("scale_attn_weights", true);
    config.scaleAttentionByLayer = reader.flag("scale_attn_by_inverse_layer_idx", false);
}

void readTinyLiquid(ConfigReader& reader, ModelConfig& config)
{
    config.vocabulary = reader.integer("vocab_size", std::nullopt, 1, maxVocabulary);
    config.width = reader.integer("d_model", std::nullopt);
    if (config.width % 2 != 0)
        reader.invalid("d_model", "even, for RoPE");
    config.layers = reader.integer("n_blocks", std::nullopt, 1, maxModelLayers);
    config.basisGroups = reader.integer("basis_n", std::nullopt);
    config.basisSize = reader.integer("basis_b", std::nullopt, 1, maxModelDimension / config.basisGroups);
    config.towerWidth = reader.integer("tower_d", 0, 0);
    config.towerLayers = reader.integer("tower_blocks", 0, 0, maxModelLayers);
    config.mlpRatio = reader.integer("mlp_ratio", std::nullopt, 1,
                                     maxModelDimension / std::max(config.width, config.towerWidth));
    config.mlp = config.mlpRatio * config.width;
    config.personas = reader.integer("n_personas", 3);
    config.normEps = reader.fraction("norm_eps", 1e-6);
    config.rope.theta = reader.positive("rope_theta", config.rope.theta);
    config.tied = true;
}

ModelConfig readConfig(ConfigReader& reader, bool refusesMisspelling)
{
    ModelConfig config;
    config.family = readFamily(reader);
    refuseUnimplemented(reader, config.family);
    const std::size_t featureKeys = reader.askedKeys().size();
    if (config.family == Family::TinyLiquid)
        readTinyLiquid(reader, config);
    else if (config.family == Family::Gpt2)
        readGpt2(reader, config);
    else
        readLlama(reader, config);
    config.initializerRange = reader.fraction("initializer_range", config.initializerRange);
    if (refusesMisspelling)
        reader.refuseMisspelling(std::span(reader.askedKeys()).subspan(featureKeys));
    return config;
}

} // namespace

bool describesTinyLiquid(const Json& document)
{
    const auto has = [&](const char* key) { return findMember(document, key) != nullptr; };
    if (const Json* type = findMember(document, "model_type"); type && type->is_string())
        return lowerCase(replaceAll(type->get<std::string>(), "_", "")) == "tinyliquid";
    return has("d_model") && (has("basis_n") || has("n_blocks"));
}

ModelConfig parseModelConfig(const Json& document, const std::string& origin, const TypedKeys& typed)
{
    if (!document.is_object() || document.empty())
        badInput("{} has no model config. Put its config.json beside the weights, or give the model's class "
                 "with --script.",
                 origin);
    ConfigReader reader(document, origin);
    ModelConfig config = readConfig(reader, typed.wholeFile);
    for (const std::string& key : typed.added) {
        if (std::ranges::find(reader.askedKeys(), key) == reader.askedKeys().end())
            badInput("--override {}: a {} config has no such setting.{}", key, familyName(config.family),
                     didYouMean(key, reader.askedKeys()));
    }
    return config;
}

Json withStandardSpelling(const Json& document)
{
    ConfigReader reader(document, "The config");
    readConfig(reader, false);
    return reader.standardObject();
}

std::vector<std::string> spellingNotes(const Json& document, const std::string& origin, bool isTyped)
{
    ConfigReader reader(document, origin);
    ModelConfig config;
    try {
        config = readConfig(reader, false);
    } catch (const BadInput&) {
        return {}; // The Python engine or a script takes it, or opening the model will refuse it.
    }
    try {
        ConfigReader strict(document, origin);
        readConfig(strict, true);
    } catch (const BadInput& typo) {
        return {typo.what()};
    }
    std::vector<std::string> unread;
    for (const auto& [key, value] : document.items()) {
        if (value.is_number() && !reader.wasAsked(key))
            unread.push_back(shortened(key, 40));
    }
    std::vector<std::string> defaults;
    const auto noteDefault = [&](const char* key, const char* alias, std::int64_t value) {
        if (!findMember(document, key) && !findMember(document, alias))
            defaults.push_back(fmt::format("{} is {}", key, value));
    };
    noteDefault("vocab_size", "vocab_size", config.vocabulary);
    if (config.family == Family::Gpt2) {
        noteDefault("n_embd", "hidden_size", config.width);
        noteDefault("n_layer", "num_hidden_layers", config.layers);
        noteDefault("n_head", "num_attention_heads", config.heads);
    }
    if (!isTyped || unread.empty() || defaults.empty())
        return {};
    unread.resize(std::min<std::size_t>(unread.size(), 10));
    return {fmt::format("{}: {} by default. These keys mean nothing to {}: {}.", origin,
                        fmt::join(defaults, " and "), familyName(config.family), fmt::join(unread, ", "))};
}

std::string familyName(Family family)
{
    return std::ranges::find(families, family, &FamilyNames::family)->name;
}

} // namespace tensorbench
