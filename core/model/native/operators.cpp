// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/native/operators.h"

#include "core/memory/allocator/cuda_rules.h"
#include "core/model/native/scoring_linear.h"
#include "core/model/rope.h"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include <numbers>

namespace tensorbench {
namespace {

/// transformers spells gelu_new out, and keeps each of these intermediate results for the backward pass.
at::Tensor spelledOutGelu(const at::Tensor& x, bool widensPower)
{
    const at::Tensor half = 0.5 * x;
    at::Tensor inner = (widensPower ? x.to(at::kFloat) : x).pow(3.0);
    inner = 0.044715 * inner;
    inner = x + inner;
    inner = std::sqrt(2 / std::numbers::pi) * inner;
    inner = inner.tanh();
    return half * (1.0 + inner);
}

} // namespace

bool Operators::worksInPlace() const
{
    return m_network->options().scoresOnly && !at::GradMode::is_enabled();
}

void Operators::enter(const std::string& part) const
{
    if (m_network->options().onEnter)
        m_network->options().onEnter(part);
}

at::Tensor Operators::layer(const std::string& prefix, const LayerFunction& function,
                            const at::Tensor& input) const
{
    const auto announced = [self = *this, name = prefix.substr(0, prefix.size() - 1),
                            function](const at::Tensor& x) {
        self.enter(name);
        const ModuleScope scope(name);
        at::Tensor output = function(x);
        if (const auto& onLeave = self.m_network->options().onLeave)
            onLeave();
        return output;
    };
    const bool recompute =
        m_network->options().checkpointing && m_network->training() && input.requires_grad();
    return recompute ? runCheckpointed(announced, input) : announced(input);
}

at::Tensor Operators::lowered(const at::Tensor& x) const
{
    if (m_network->options().precision != Precision::Amp)
        return x;
    at::Tensor cast = x.to(at::kBFloat16);
    if (m_network->training() && !at::GradMode::is_enabled() && x.requires_grad() && !x.is_view())
        m_network->m_autocastCache.push_back(cast);
    return cast;
}

bool Operators::runsOnCuda() const
{
    return m_network->options().device.is_cuda() || m_network->options().imitatesCuda;
}

bool Operators::autocastWidens(const std::string& name) const
{
    return runsOnCuda() && m_network->options().precision == Precision::Amp &&
           memory::autocastsToFloat32(name);
}

at::Tensor Operators::widened(const at::Tensor& x)
{
    return x.scalar_type() == at::kDouble ? x : x.to(at::kFloat);
}

at::Tensor Operators::embed(const at::Tensor& ids, const std::string& table, std::int64_t paddingToken) const
{
    const ModuleScope scope(std::string_view(table).substr(0, table.rfind('.')));
    return at::embedding(parameter(table), ids, paddingToken);
}

at::Tensor Operators::project(const at::Tensor& x, const at::Tensor& weight) const
{
    if (worksInPlace())
        return scoringLinear(lowered(x), lowered(weight));
    return at::linear(lowered(x), lowered(weight));
}

at::Tensor Operators::linear(const at::Tensor& x, const std::string& module, bool hasBias) const
{
    const ModuleScope scope(module);
    if (!hasBias)
        return project(x, parameter(module + ".weight"));
    if (worksInPlace())
        return scoringLinear(lowered(x), lowered(parameter(module + ".weight")),
                             lowered(parameter(module + ".bias")));
    return at::linear(lowered(x), lowered(parameter(module + ".weight")),
                      lowered(parameter(module + ".bias")));
}

at::Tensor Operators::conv1d(const at::Tensor& x, const std::string& module) const
{
    const ModuleScope scope(module);
    if (worksInPlace())
        return scoringLinear(lowered(x), lowered(parameter(module + ".weight")).t(),
                             lowered(parameter(module + ".bias")));
    return at::addmm(lowered(parameter(module + ".bias")), lowered(x.flatten(0, 1)),
                     lowered(parameter(module + ".weight")))
        .view({x.size(0), x.size(1), -1});
}

at::Tensor Operators::rmsNorm(const at::Tensor& x, const std::string& module) const
{
    const ModuleScope scope(module);
    if (worksInPlace()) {
        const at::Tensor meanSquare = at::linalg_vector_norm(x, 2, -1, true).square_().div_(x.size(-1));
        return (x * meanSquare.add_(config().normEps).rsqrt_()).mul_(parameter(module + ".weight"));
    }
    at::Tensor result = widened(x);
    const at::Tensor meanSquare = result.pow(2).mean(-1, true);
    result = result * at::rsqrt(meanSquare + config().normEps);
    return parameter(module + ".weight") * result.to(x.scalar_type());
}

at::Tensor Operators::layerNorm(const at::Tensor& x, const std::string& module) const
{
    const ModuleScope scope(module);
    return at::layer_norm(x, {x.size(-1)}, parameter(module + ".weight"), parameter(module + ".bias"),
                          config().normEps);
}

at::Tensor Operators::activate(const at::Tensor& x, const std::string& module) const
{
    const ModuleScope scope(module);
    switch (config().activation) {
    case Activation::Silu:
        return at::silu(x);
    case Activation::Relu:
        return at::relu(x);
    case Activation::Gelu:
        return at::gelu(x);
    case Activation::GeluNew:
        if (m_network->training())
            return spelledOutGelu(x, autocastWidens("pow.Tensor_Scalar"));
        break;
    case Activation::GeluTanh:
        break;
    }
    return at::gelu(x, "tanh");
}

at::Tensor Operators::dropout(const at::Tensor& x, const std::string& module, double probability) const
{
    const ModuleScope scope(module);
    if (runsOnCuda() && m_network->training() && probability > 0)
        return std::get<0>(at::native_dropout(x, probability, true));
    return at::dropout(x, probability, m_network->training());
}

at::Tensor Operators::splitHeads(const at::Tensor& x) const
{
    return x.view({x.size(0), x.size(1), -1, config().headDim}).transpose(1, 2);
}

at::Tensor Operators::attend(const at::Tensor& queries, const at::Tensor& keys, const at::Tensor& values,
                             double scale) const
{
    const double dropout = m_network->training() ? config().attentionDropout : 0;
    return at::scaled_dot_product_attention(lowered(queries), lowered(keys), lowered(values), {}, dropout,
                                            true, scale, keys.size(1) != queries.size(1))
        .transpose(1, 2)
        .contiguous()
        .flatten(2);
}

at::Tensor Operators::ropeAngles(const at::Tensor& x, std::int64_t size) const
{
    const std::int64_t length = x.size(1);
    const auto options = x.options().dtype(x.scalar_type() == at::kDouble ? at::kDouble : at::kFloat);
    if (x.is_meta())
        return at::empty({length, size / 2}, options);
    std::vector<double> frequencies = ropeFrequencies(config().rope, size, length);
    return at::outer(at::arange(length, options),
                     at::from_blob(frequencies.data(), {size / 2}, at::kDouble).to(options));
}

} // namespace tensorbench
