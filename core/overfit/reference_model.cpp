// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/overfit/reference_model.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/tensor.h>
#include <fmt/format.h>

#include <map>

namespace tensorbench::overfit {
namespace {

at::Tensor congruentialNoise(std::int64_t count, std::uint64_t stream, float bound)
{
    std::uint64_t state = stream * 2862933555777941757ULL + 3037000493ULL;
    std::vector<float> values(static_cast<std::size_t>(count));
    for (float& value : values) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        const float unit = static_cast<float>(state >> 33U) * 0x1p-31F;
        value = (unit - 0.5F) * 2 * bound;
    }
    return at::tensor(values);
}

/// Streams are handed out in the order in which the forward pass uses the tensors.
std::map<std::string, std::uint64_t> streamsOf(const ModelConfig& config, std::uint64_t seed)
{
    std::vector<std::string> names{embeddingName(config.family)};
    for (std::int64_t layer = 0; layer < config.layers; ++layer) {
        for (const char* part : {"input_layernorm", "self_attn.q_proj", "self_attn.k_proj",
                                 "self_attn.v_proj", "self_attn.o_proj", "post_attention_layernorm",
                                 "mlp.gate_proj", "mlp.up_proj", "mlp.down_proj"})
            names.push_back(fmt::format("{}{}.weight", layerPrefix(config.family, layer), part));
    }
    names.insert(names.end(), {"model.norm.weight", "lm_head.weight"});
    for (const ParameterSpec& spec : parameterSpecs(config)) // Any that an override added.
        names.push_back(spec.name);

    std::map<std::string, std::uint64_t> streams;
    for (const std::string& name : names)
        streams.emplace(name, seed + 2 + streams.size());
    return streams;
}

} // namespace

Json referenceConfig(std::int64_t vocabulary)
{
    return {{"model_type", "llama"},        {"vocab_size", vocabulary}, {"hidden_size", 32},
            {"num_hidden_layers", 2},       {"num_attention_heads", 2}, {"intermediate_size", 64},
            {"tie_word_embeddings", false}, {"rms_norm_eps", 1e-5},     {"rope_theta", 10000.0}};
}

WeightSource referenceWeights(const ModelConfig& config, std::uint64_t seed)
{
    return [streams = streamsOf(config, seed),
            embedding = embeddingName(config.family)](const ParameterSpec& spec, const at::TensorOptions&) {
        const std::uint64_t stream = streams.at(spec.name);
        if (spec.shape.size() == 1)
            return congruentialNoise(spec.elements(), stream, 0.02F) + spec.mean;
        const at::Tensor values = congruentialNoise(spec.elements(), stream, 0.08F);
        if (spec.name == embedding)
            return values.view(spec.shape);
        // The generator fills a projection as [in, out].
        return values.view({spec.shape[1], spec.shape[0]}).t().contiguous();
    };
}

} // namespace tensorbench::overfit
