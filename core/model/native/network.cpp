// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/native/network.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/model/native/operators.h"

#include <ATen/ATen.h>

namespace tensorbench {
namespace {

at::ScalarType weightType(Precision precision)
{
    if (precision == Precision::Fp64)
        return at::kDouble;
    return precision == Precision::Bf16 ? at::kBFloat16 : at::kFloat;
}

} // namespace

Network::Network(ModelConfig config, NetworkOptions options, const WeightSource& weights)
    : m_config(std::move(config)), m_options(std::move(options))
{
    const auto placement = at::TensorOptions(m_options.device).dtype(weightType(m_options.precision));
    for (const ParameterSpec& spec : parameterSpecs(m_config)) {
        at::Tensor value = weights(spec, placement).detach().to(placement).view(spec.shape).detach();
        m_index.emplace(spec.name, m_parameters.size());
        m_parameters.push_back({spec.name, value.requires_grad_()});
    }
}

std::vector<at::Tensor> Network::parameterValues() const
{
    std::vector<at::Tensor> values;
    values.reserve(m_parameters.size());
    for (const NamedParameter& parameter : m_parameters)
        values.push_back(parameter.value);
    return values;
}

at::Tensor Network::hidden(const at::Tensor& ids) const
{
    m_autocastCache.clear();
    const Operators operators(*this);
    operators.enter("embedding");
    if (m_config.family == Family::TinyLiquid)
        return tinyLiquidHidden(operators, ids);
    return m_config.family == Family::Gpt2 ? gpt2Hidden(operators, ids) : llamaHidden(operators, ids);
}

const at::Tensor& Network::headWeight() const
{
    return parameter(m_config.tied ? embeddingName(m_config.family) : "lm_head.weight");
}

at::Tensor Network::logits(const at::Tensor& ids) const
{
    const at::Tensor states = hidden(ids);
    const ModuleScope scope("lm_head");
    return Operators(*this).project(states, headWeight());
}

at::Tensor Network::loss(const at::Tensor& ids, const at::Tensor& targets) const
{
    const at::Tensor scores = logits(ids);
    Operators(*this).enter("loss");
    const ModuleScope scope("loss");
    at::Tensor loss = at::cross_entropy_loss(Operators::widened(scores).flatten(0, 1), targets.flatten());
    m_autocastCache.clear();
    return loss;
}

Precision parsePrecision(const std::string& name)
{
    const std::string choice = lowerCase(name);
    if (choice != "fp32" && choice != "amp" && choice != "bf16")
        badInput("--precision {} is not known. Use fp32, amp or bf16.", name);
    if (choice == "amp")
        return Precision::Amp;
    return choice == "bf16" ? Precision::Bf16 : Precision::Fp32;
}

} // namespace tensorbench
