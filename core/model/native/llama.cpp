// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/native/operators.h"

#include <ATen/ATen.h>

// Llama, Qwen2 (biases on q, k and v) and Qwen3 (norms on each head's q and k).
namespace tensorbench {
namespace {

struct Rotation {
    at::Tensor cosines, sines;
    bool inPlace = false;

    at::Tensor operator()(const at::Tensor& x) const
    {
        const std::int64_t half = x.size(-1) / 2;
        at::Tensor straight = x * cosines;
        if (inPlace) {
            straight.slice(-1, 0, half).addcmul_(x.slice(-1, half), sines.slice(-1, half), -1);
            straight.slice(-1, half).addcmul_(x.slice(-1, 0, half), sines.slice(-1, half));
            return straight;
        }
        return straight + at::cat({-x.slice(-1, half), x.slice(-1, 0, half)}, -1) * sines;
    }
};

Rotation rotationFor(const Operators& operators, const at::Tensor& x)
{
    const ModuleScope scope("model.rotary_emb");
    const at::Tensor halves = operators.ropeAngles(x, operators.config().headDim);
    const at::Tensor angles = at::cat({halves, halves}, -1);
    const double magnitude = operators.config().rope.attentionFactor;
    return {(angles.cos() * magnitude).to(x.scalar_type()), (angles.sin() * magnitude).to(x.scalar_type()),
            operators.worksInPlace()};
}

at::Tensor llamaAttention(const Operators& operators, const std::string& prefix, const Rotation& rotate,
                          const at::Tensor& x)
{
    const ModelConfig& config = operators.config();
    const ModuleScope scope(prefix);
    const auto heads = [&](const std::string& kind) {
        at::Tensor split = operators.splitHeads(operators.linear(x, prefix + kind + "_proj", config.qkvBias));
        if (config.family != Family::Qwen3 || kind == "v")
            return split;
        return operators.rmsNorm(split.transpose(1, 2), prefix + kind + "_norm").transpose(1, 2);
    };
    at::Tensor queries = heads("q");
    at::Tensor keys = heads("k");
    const at::Tensor values = heads("v");
    queries = rotate(queries);
    keys = rotate(keys);
    const double scale = 1 / std::sqrt(static_cast<double>(config.headDim));
    return operators.linear(operators.attend(queries, keys, values, scale), prefix + "o_proj",
                            config.outputBias);
}

at::Tensor llamaMlp(const Operators& operators, const std::string& prefix, const at::Tensor& x)
{
    const ModuleScope scope(prefix);
    const bool bias = operators.config().mlpBias;
    at::Tensor units = operators.linear(x, prefix + "gate_proj", bias);
    if (operators.worksInPlace() && operators.config().activation == Activation::Silu) {
        at::silu_(units).mul_(operators.linear(x, prefix + "up_proj", bias));
    } else {
        units = operators.activate(units, prefix + "act_fn");
        units = units * operators.linear(x, prefix + "up_proj", bias);
    }
    return operators.linear(units, prefix + "down_proj", bias);
}

at::Tensor llamaLayer(const Operators& operators, const std::string& prefix, const Rotation& rotation,
                      const at::Tensor& input)
{
    const at::Tensor x = input + llamaAttention(operators, prefix + "self_attn.", rotation,
                                                operators.rmsNorm(input, prefix + "input_layernorm"));
    return x +
           llamaMlp(operators, prefix + "mlp.", operators.rmsNorm(x, prefix + "post_attention_layernorm"));
}

} // namespace

at::Tensor llamaHidden(const Operators& operators, const at::Tensor& ids)
{
    const ModelConfig& config = operators.config();
    at::Tensor x = operators.embed(ids, embeddingName(config.family), config.paddingToken);
    const Rotation rotation = rotationFor(operators, x);
    for (std::int64_t layer = 0; layer < config.layers; ++layer) {
        const std::string prefix = layerPrefix(config.family, layer);
        x = operators.layer(
            prefix, [=](const at::Tensor& input) { return llamaLayer(operators, prefix, rotation, input); },
            x);
    }
    operators.enter("head");
    return operators.rmsNorm(x, "model.norm");
}

} // namespace tensorbench
