// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/native/operators.h"

#include <ATen/ATen.h>

namespace tensorbench {
namespace {

at::Tensor gpt2Attention(const Operators& operators, std::int64_t layer, const at::Tensor& x)
{
    const ModelConfig& config = operators.config();
    const std::string prefix = layerPrefix(config.family, layer) + "attn.";
    const ModuleScope scope(prefix);
    double scale = config.scaleAttention ? 1 / std::sqrt(static_cast<double>(config.headDim)) : 1;
    if (config.scaleAttentionByLayer)
        scale /= static_cast<double>(layer + 1);

    const std::vector<at::Tensor> thirds = operators.conv1d(x, prefix + "c_attn").split(config.width, 2);
    const at::Tensor mixed =
        operators.attend(operators.splitHeads(thirds[0]), operators.splitHeads(thirds[1]),
                         operators.splitHeads(thirds[2]), scale);
    return operators.dropout(operators.conv1d(mixed, prefix + "c_proj"), prefix + "resid_dropout",
                             config.residualDropout);
}

at::Tensor gpt2Layer(const Operators& operators, std::int64_t layer, const at::Tensor& input)
{
    const std::string prefix = layerPrefix(Family::Gpt2, layer);
    const at::Tensor x = gpt2Attention(operators, layer, operators.layerNorm(input, prefix + "ln_1")) + input;
    at::Tensor units = operators.conv1d(operators.layerNorm(x, prefix + "ln_2"), prefix + "mlp.c_fc");
    units = operators.activate(units, prefix + "mlp.act");
    units = operators.conv1d(units, prefix + "mlp.c_proj");
    return x + operators.dropout(units, prefix + "mlp.dropout", operators.config().residualDropout);
}

} // namespace

at::Tensor gpt2Hidden(const Operators& operators, const at::Tensor& ids)
{
    const ModelConfig& config = operators.config();
    const ModuleScope scope("transformer");
    const at::Tensor positions = at::arange(ids.size(1), ids.options()).unsqueeze(0);
    at::Tensor x = operators.embed(ids, embeddingName(config.family));
    x = x + operators.embed(positions, "transformer.wpe.weight");
    x = operators.dropout(x, "transformer.drop", config.embeddingDropout);
    for (std::int64_t layer = 0; layer < config.layers; ++layer) {
        x = operators.layer(
            layerPrefix(config.family, layer),
            [=](const at::Tensor& input) { return gpt2Layer(operators, layer, input); }, x);
    }
    operators.enter("head");
    return operators.layerNorm(x, "transformer.ln_f");
}

} // namespace tensorbench
