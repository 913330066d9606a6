// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/growth/families.h"

#include <algorithm>

namespace tensorbench::growth {
namespace {

using Rules = std::vector<TensorRule>;
using Keys = std::vector<SizeKey>;

template <typename Item>
std::vector<Item> chained(std::initializer_list<std::vector<Item>> lists)
{
    std::vector<Item> all;
    for (const std::vector<Item>& list : lists)
        all.insert(all.end(), list.begin(), list.end());
    return all;
}

Rules attention(When qkvBias = When::AttentionBias)
{
    return {{"self_attn.q_proj.weight", Role::Reader, Units::Queries},
            {"self_attn.q_proj.bias", Role::ReaderBias, Units::Queries, qkvBias},
            {"self_attn.k_proj.weight", Role::Reader, Units::Keys},
            {"self_attn.k_proj.bias", Role::ReaderBias, Units::Keys, qkvBias},
            {"self_attn.v_proj.weight", Role::Reader, Units::Values},
            {"self_attn.v_proj.bias", Role::ReaderBias, Units::Values, qkvBias},
            {"self_attn.o_proj.weight", Role::Writer, Units::Queries},
            {"self_attn.o_proj.bias", Role::WriterBias, Units::None, When::AttentionBias}};
}

Rules gatedMlp(Units units = Units::Mlp, When when = When::Always)
{
    return {{"mlp.gate_proj.weight", Role::Reader, units, when},
            {"mlp.gate_proj.bias", Role::ReaderBias, units, When::MlpBias},
            {"mlp.up_proj.weight", Role::Reader, units, when},
            {"mlp.up_proj.bias", Role::ReaderBias, units, When::MlpBias},
            {"mlp.down_proj.weight", Role::Writer, units, when},
            {"mlp.down_proj.bias", Role::WriterBias, Units::None, When::MlpBias}};
}

/// Takes the names of the experts when they are stored separately. Fused ones have the same in every family.
Rules expertMlps(const char* router, const char* gate, const char* up, const char* down)
{
    return {{router, Role::Reader, Units::Experts, When::SeparateExperts},
            {gate, Role::Reader, Units::Mlp, When::SeparateExperts, false, "mlp.gate_proj.weight"},
            {up, Role::Reader, Units::Mlp, When::SeparateExperts, false, "mlp.up_proj.weight"},
            {down, Role::Writer, Units::Mlp, When::SeparateExperts, false, "mlp.down_proj.weight"},
            {"mlp.gate.weight", Role::Reader, Units::Experts, When::FusedExperts},
            {"mlp.experts.gate_up_proj", Role::Reader, Units::GateAndUp, When::FusedExperts},
            {"mlp.experts.down_proj", Role::Writer, Units::Mlp, When::FusedExperts}};
}

Rules inputNorms(Role first = Role::Gain)
{
    return {{"input_layernorm.weight", first}, {"post_attention_layernorm.weight", Role::Gain}};
}

Rules sandwichNorms()
{
    return {{"input_layernorm.weight", Role::Gain},
            {"post_attention_layernorm.weight", Role::OutputGain},
            {"pre_feedforward_layernorm.weight", Role::Gain},
            {"post_feedforward_layernorm.weight", Role::OutputGain}};
}

Rules headNorms()
{
    return {{"self_attn.q_norm.weight", Role::HeadGain, Units::Head},
            {"self_attn.k_norm.weight", Role::HeadGain, Units::Head}};
}

Keys llamaKeys(const char* mlp = "intermediate_size")
{
    return {{&Shape::vocabulary, {"vocab_size"}},
            {&Shape::layers, {"num_hidden_layers"}},
            {&Shape::width, {"hidden_size"}},
            {&Shape::heads, {"num_attention_heads"}},
            {&Shape::kvHeads, {"num_key_value_heads"}, true},
            {&Shape::mlp, {mlp}},
            {&Shape::headDim, {"head_dim"}, true}};
}

FamilyRules llamaRules()
{
    return {.name = "Llama",
            .modelType = "llama",
            .classes = {"LlamaForCausalLM", "LlamaModel"},
            .sizes = llamaKeys(),
            .defaults = R"({"vocab_size": 32000, "max_position_embeddings": 2048, "rms_norm_eps": 1e-6,
                            "rope_theta": 10000.0, "attention_bias": false, "mlp_bias": false})",
            .layer = chained({attention(), gatedMlp(), inputNorms()}),
            .heads = HeadRule::DivideWidth,
            .mixture = "mixtral"};
}

FamilyRules mistralRules()
{
    return {.name = "Mistral",
            .modelType = "mistral",
            .classes = {"MistralForCausalLM", "MistralModel", "MinistralForCausalLM"},
            .sizes = llamaKeys(),
            .defaults = R"({"vocab_size": 32000, "num_key_value_heads": 8, "max_position_embeddings": 131072,
                            "rms_norm_eps": 1e-6, "rope_theta": 10000.0, "sliding_window": 4096})",
            .layer = chained({attention(), gatedMlp(), inputNorms()}),
            .mixture = "mixtral"};
}

/// transformers saves a Mistral that has `layer_types` under this type.
FamilyRules ministralRules()
{
    FamilyRules rules = mistralRules();
    rules.name = "Ministral";
    rules.modelType = "ministral";
    rules.mixture = {};
    return rules;
}

FamilyRules mixtralRules()
{
    return {.name = "Mixtral",
            .modelType = "mixtral",
            .classes = {"MixtralForCausalLM", "MixtralModel"},
            .sizes = chained({llamaKeys(), {{&Shape::experts, {"num_local_experts", "num_experts"}}}}),
            .defaults = R"({"vocab_size": 32000, "num_key_value_heads": 8, "num_local_experts": 8,
                            "rms_norm_eps": 1e-5, "rope_theta": 1000000.0})",
            .layer = chained(
                {attention(),
                 expertMlps("block_sparse_moe.gate.weight", "block_sparse_moe.experts.{}.w1.weight",
                            "block_sparse_moe.experts.{}.w3.weight", "block_sparse_moe.experts.{}.w2.weight"),
                 inputNorms()}),
            .upcycledSettings = R"({"num_experts_per_tok": 2})"};
}

FamilyRules qwen2Rules()
{
    return {.name = "Qwen2",
            .modelType = "qwen2",
            .classes = {"Qwen2ForCausalLM", "Qwen2Model"},
            .sizes = llamaKeys(),
            .defaults = R"({"vocab_size": 151936, "rms_norm_eps": 1e-6, "rope_theta": 10000.0,
                            "max_window_layers": 28})",
            .layer = chained({attention(When::Always), gatedMlp(), inputNorms()}),
            .heads = HeadRule::PreferSpan};
}

FamilyRules qwen3Rules()
{
    return {.name = "Qwen3",
            .modelType = "qwen3",
            .classes = {"Qwen3ForCausalLM", "Qwen3Model"},
            .sizes = llamaKeys(),
            .defaults = R"({"vocab_size": 151936, "head_dim": 128, "rms_norm_eps": 1e-6,
                            "rope_theta": 10000.0, "attention_bias": false, "max_window_layers": 28})",
            .layer = chained({attention(), headNorms(), gatedMlp(), inputNorms(Role::QkGain)}),
            .mixture = "qwen3_moe"};
}

FamilyRules qwen3MoeRules()
{
    return {.name = "Qwen3-MoE",
            .modelType = "qwen3_moe",
            .classes = {"Qwen3MoeForCausalLM", "Qwen3MoeModel"},
            .sizes = chained({llamaKeys("moe_intermediate_size"),
                              {{&Shape::experts, {"num_experts", "num_local_experts"}},
                               {&Shape::denseMlp, {"intermediate_size"}}}}),
            .defaults = R"({"vocab_size": 151936, "num_key_value_heads": 4, "intermediate_size": 6144,
                            "moe_intermediate_size": 768, "num_experts": 128, "decoder_sparse_step": 1,
                            "rms_norm_eps": 1e-6, "rope_theta": 10000.0, "attention_bias": false})",
            .layer = chained({attention(), headNorms(), gatedMlp(Units::DenseMlp, When::DenseLayer),
                              expertMlps("mlp.gate.weight", "mlp.experts.{}.gate_proj.weight",
                                         "mlp.experts.{}.up_proj.weight", "mlp.experts.{}.down_proj.weight"),
                              inputNorms(Role::QkGain)}),
            .upcycledSettings = R"({"num_experts_per_tok": 2, "norm_topk_prob": true,
                                    "decoder_sparse_step": 1, "mlp_only_layers": []})"};
}

FamilyRules phi3Rules()
{
    return {.name = "Phi-3",
            .modelType = "phi3",
            .classes = {"Phi3ForCausalLM", "Phi3Model"},
            .sizes = llamaKeys(),
            .defaults = R"({"vocab_size": 32064, "rms_norm_eps": 1e-5, "rope_theta": 10000.0})",
            .layer = chained({{{"self_attn.o_proj.weight", Role::Writer, Units::Queries},
                               {"self_attn.qkv_proj.weight", Role::Reader, Units::Qkv},
                               {"mlp.gate_up_proj.weight", Role::Reader, Units::GateAndUp},
                               {"mlp.down_proj.weight", Role::Writer, Units::Mlp}},
                              inputNorms()}),
            .heads = HeadRule::Span};
}

FamilyRules gemma2Rules()
{
    return {.name = "Gemma 2",
            .modelType = "gemma2",
            .classes = {"Gemma2ForCausalLM", "Gemma2Model"},
            .sizes = llamaKeys(),
            .defaults = R"({"vocab_size": 256000, "num_key_value_heads": 4, "head_dim": 256,
                            "rms_norm_eps": 1e-6, "tie_word_embeddings": true, "attention_bias": false})",
            .layer = chained({attention(), gatedMlp(), sandwichNorms()}),
            .norm = Norm::OffsetRms,
            .heads = HeadRule::DivideWidth,
            .keepsEpsilon = true,
            .scalesEmbedding = true,
            .windowPeriod = 2,
            .llamaCppSpecialDepth = 46};
}

FamilyRules gemma3Rules()
{
    return {.name = "Gemma 3",
            .modelType = "gemma3_text",
            .classes = {"Gemma3ForCausalLM", "Gemma3TextModel"},
            .sizes = llamaKeys(),
            .defaults = R"({"vocab_size": 262208, "hidden_size": 2304, "intermediate_size": 9216,
                            "num_hidden_layers": 26, "num_attention_heads": 8, "num_key_value_heads": 4,
                            "head_dim": 256, "rms_norm_eps": 1e-6, "tie_word_embeddings": true,
                            "attention_bias": false, "sliding_window_pattern": 6})",
            .layer = chained({attention(), headNorms(), gatedMlp(), sandwichNorms()}),
            .norm = Norm::OffsetRms,
            .heads = HeadRule::DivideWidth,
            .keepsEpsilon = true,
            .scalesEmbedding = true,
            .windowPeriod = 6,
            .llamaCppSpecialDepth = 62};
}

FamilyRules gemma3VisionRules()
{
    FamilyRules rules = gemma3Rules();
    rules.modelType = "gemma3";
    rules.classes = {"Gemma3ForConditionalGeneration", "Gemma3ForCausalLM"};
    rules.section = "text_config";
    rules.namings = {
        {"language_model.model.", "language_model.lm_head.weight",
         "multi_modal_projector.mm_input_projection_weight"},
        {"model.language_model.", "lm_head.weight", "model.multi_modal_projector.mm_input_projection_weight"},
        {"model."}};
    rules.visionParts = {"vision_tower.", "mm_soft_emb_norm."};
    return rules;
}

FamilyRules gpt2Rules()
{
    return {.name = "GPT-2",
            .modelType = "gpt2",
            .classes = {"GPT2LMHeadModel", "GPT2Model"},
            .sizes = {{&Shape::vocabulary, {"vocab_size"}},
                      {&Shape::layers, {"n_layer", "num_hidden_layers"}},
                      {&Shape::width, {"n_embd", "hidden_size"}},
                      {&Shape::heads, {"n_head", "num_attention_heads"}},
                      {&Shape::mlp, {"n_inner"}, true},
                      {&Shape::learnedPositions, {"n_positions", "max_position_embeddings"}}},
            .defaults = R"({"vocab_size": 50257, "n_layer": 12, "n_embd": 768, "n_head": 12,
                            "n_positions": 1024, "layer_norm_epsilon": 1e-5, "tie_word_embeddings": true,
                            "scale_attn_by_inverse_layer_idx": false})",
            .epsilonKey = "layer_norm_epsilon",
            .namings = {{"transformer."}, {""}},
            .inputs = {{"wte.weight", Role::Embedding, Units::Vocabulary},
                       {"wpe.weight", Role::Embedding, Units::Positions}},
            .layerStem = "h.",
            .layer = {{"ln_1.weight", Role::Gain},
                      {"ln_1.bias", Role::NormBias},
                      {"attn.c_attn.weight", Role::Reader, Units::Qkv, When::Always, true},
                      {"attn.c_attn.bias", Role::ReaderBias, Units::Qkv},
                      {"attn.c_proj.weight", Role::Writer, Units::Queries, When::Always, true},
                      {"attn.c_proj.bias", Role::WriterBias},
                      {"ln_2.weight", Role::Gain},
                      {"ln_2.bias", Role::NormBias},
                      {"mlp.c_fc.weight", Role::Reader, Units::Mlp, When::Always, true},
                      {"mlp.c_fc.bias", Role::ReaderBias, Units::Mlp},
                      {"mlp.c_proj.weight", Role::Writer, Units::Mlp, When::Always, true},
                      {"mlp.c_proj.bias", Role::WriterBias}},
            .outputs = {{"ln_f.weight", Role::Gain}, {"ln_f.bias", Role::NormBias}},
            .norm = Norm::Layer,
            .heads = HeadRule::Ungrouped};
}

FamilyRules tinyLiquidRules()
{
    return {.name = "TinyLiquid",
            .modelType = "tinyliquid",
            .classes = {},
            .sizes = {{&Shape::vocabulary, {"vocab_size"}},
                      {&Shape::layers, {"n_blocks"}},
                      {&Shape::width, {"d_model"}},
                      {&Shape::basisGroups, {"basis_n"}},
                      {&Shape::basisSize, {"basis_b"}},
                      {&Shape::towerWidth, {"tower_d"}, true},
                      {&Shape::towerLayers, {"tower_blocks"}, true},
                      {&Shape::mlpRatio, {"mlp_ratio"}},
                      {&Shape::personas, {"n_personas"}}},
            .defaults = R"({"n_personas": 3, "norm_eps": 1e-6})",
            .epsilonKey = "norm_eps",
            .namings = {{""}},
            .inputs = {{"up_proj", Role::TowerInput, Units::Tower, When::Tower},
                       {"down_proj", Role::TowerOutput, Units::Tower, When::Tower},
                       {"tok_emb.weight", Role::Embedding, Units::Vocabulary},
                       {"persona_emb.weight", Role::Embedding, Units::Personas}},
            .layerStem = "blocks.",
            .layer = {{"norm1.weight", Role::Gain},
                      {"basis.w", Role::Basis, Units::Basis},
                      {"basis.w_forget", Role::Reader, Units::Basis},
                      {"basis.gn.weight", Role::BasisGain, Units::Basis},
                      {"basis.gn.bias", Role::BasisBias, Units::Basis},
                      {"norm2.weight", Role::Gain},
                      {"mlp.up.weight", Role::Reader, Units::Mlp},
                      {"mlp.gate.weight", Role::Reader, Units::Mlp},
                      {"mlp.forget.weight", Role::Reader, Units::Mlp},
                      {"mlp.down.weight", Role::Writer, Units::Mlp}},
            .outputs = {{"norm_out.weight", Role::Gain}},
            // Its own class may not read an epsilon from its config, and its tower shares the trunk's.
            .keepsEpsilon = true};
}

} // namespace

std::span<const FamilyRules> familyRules()
{
    static const std::vector<FamilyRules> all{
        llamaRules(),        mistralRules(),  ministralRules(), mixtralRules(), qwen2Rules(),
        qwen3Rules(),        qwen3MoeRules(), phi3Rules(),      gemma2Rules(),  gemma3Rules(),
        gemma3VisionRules(), gpt2Rules(),     tinyLiquidRules()};
    return all;
}

const FamilyRules* findFamily(std::string_view modelType)
{
    const auto all = familyRules();
    const auto found = std::ranges::find(all, modelType, &FamilyRules::modelType);
    return found == all.end() ? nullptr : &*found;
}

} // namespace tensorbench::growth
