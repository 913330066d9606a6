// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/native/operators.h"

#include <ATen/ATen.h>

// The forward pass that we assume of TinyLiquid, of which only the tensors are known. See docs/models.md.
namespace tensorbench {
namespace {

/// Rotates adjacent pairs across the whole width.
at::Tensor rotatePairs(const Operators& operators, const at::Tensor& x)
{
    const at::Tensor angles = operators.ropeAngles(x, x.size(-1));
    const at::Tensor cosines = angles.cos().to(x.scalar_type());
    const at::Tensor sines = angles.sin().to(x.scalar_type());
    const std::vector<at::Tensor> pair = x.unflatten(-1, {-1, 2}).unbind(-1);
    return at::stack({pair[0] * cosines - pair[1] * sines, pair[0] * sines + pair[1] * cosines}, -1)
        .flatten(-2);
}

/// state = keep · state + inflow along the sequence, from a zero state.
at::Tensor recur(const at::Tensor& keep, const at::Tensor& inflow)
{
    const std::vector<at::Tensor> keeps = keep.unbind(1);
    std::vector<at::Tensor> states = inflow.unbind(1);
    for (std::size_t position = 1; position < states.size(); ++position)
        states[position] = at::addcmul(states[position], keeps[position], states[position - 1]);
    return at::stack(states, 1);
}

at::Tensor liquidBasis(const Operators& operators, const std::string& prefix, const at::Tensor& x)
{
    const ModuleScope scope(prefix);
    const at::Tensor& basis = operators.parameter(prefix + "w");
    const at::Tensor& gain = operators.parameter(prefix + "gn.weight");
    const at::Tensor projected = operators.project(x, basis).to(gain.scalar_type());
    const at::Tensor groups = projected.unflatten(-1, {-1, operators.config().basisSize});
    const at::Tensor candidate = at::layer_norm(groups, {groups.size(-1)}).flatten(-2) * gain +
                                 operators.parameter(prefix + "gn.bias");
    const at::Tensor keep = operators.project(x, operators.parameter(prefix + "w_forget")).sigmoid();
    return operators.project(recur(keep, (1 - keep) * candidate), basis.t());
}

at::Tensor liquidBlock(const Operators& operators, const std::string& prefix, const at::Tensor& input)
{
    const at::Tensor x =
        input + liquidBasis(operators, prefix + "basis.", operators.rmsNorm(input, prefix + "norm1"));
    const at::Tensor normed = operators.rmsNorm(x, prefix + "norm2");
    at::Tensor units = at::silu(operators.linear(normed, prefix + "mlp.gate"));
    units = units * operators.linear(normed, prefix + "mlp.up");
    units = units * operators.linear(normed, prefix + "mlp.forget").sigmoid();
    return x + operators.linear(units, prefix + "mlp.down");
}

at::Tensor runLiquidBlock(const Operators& operators, const std::string& prefix, const at::Tensor& x)
{
    return operators.layer(
        prefix, [=](const at::Tensor& input) { return liquidBlock(operators, prefix, input); }, x);
}

} // namespace

at::Tensor tinyLiquidHidden(const Operators& operators, const at::Tensor& ids)
{
    const ModelConfig& config = operators.config();
    at::Tensor x = operators.embed(ids, embeddingName(config.family));
    x = rotatePairs(operators, x + operators.parameter("persona_emb.weight").select(0, 0));
    for (std::int64_t layer = 0; layer < config.layers; ++layer)
        x = runLiquidBlock(operators, layerPrefix(config.family, layer), x);
    if (config.hasTower()) {
        at::Tensor tower = operators.project(x, operators.parameter("up_proj"));
        for (std::int64_t layer = 0; layer < config.towerLayers; ++layer)
            tower = runLiquidBlock(operators, towerPrefix(layer), tower);
        x = x + operators.project(tower, operators.parameter("down_proj"));
    }
    operators.enter("head");
    return operators.rmsNorm(x, "norm_out");
}

} // namespace tensorbench
