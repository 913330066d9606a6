// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/models/optimizer.h"

#include "core/base/errors.h"
#include "core/base/text.h"

#include <ATen/ATen.h>

namespace tensorbench {

Optimizer::Optimizer(std::vector<at::Tensor> parameters, OptimizerOptions options) : m_options(options)
{
    for (at::Tensor& parameter : parameters)
        m_slots.push_back({std::move(parameter)});
}

void Optimizer::step()
{
    const at::NoGradGuard noGradients;
    for (Slot& slot : m_slots) {
        if (m_options.kind == OptimizerKind::AdamW && slot.parameter.grad().defined() && slot.steps == 0) {
            slot.firstMoment = at::zeros_like(slot.parameter);
            slot.secondMoment = at::zeros_like(slot.parameter);
        }
    }
    for (Slot& slot : m_slots) {
        if (!slot.parameter.grad().defined())
            continue;
        ++slot.steps;
        if (m_options.kind == OptimizerKind::AdamW)
            stepAdamW(slot);
        else if (m_options.kind == OptimizerKind::Momentum)
            stepMomentum(slot);
        else
            slot.parameter.add_(slot.parameter.grad(), -m_options.learningRate);
    }
}

void Optimizer::stepAdamW(Slot& slot) const
{
    const at::Tensor& gradient = slot.parameter.grad();
    const auto steps = static_cast<double>(slot.steps);
    if (m_options.weightDecay != 0)
        slot.parameter.mul_(1 - (m_options.learningRate * m_options.weightDecay));
    slot.firstMoment.lerp_(gradient, 1 - m_options.beta1);
    slot.secondMoment.mul_(m_options.beta2).addcmul_(gradient, gradient, 1 - m_options.beta2);
    const at::Tensor denominator =
        (slot.secondMoment.sqrt() / std::sqrt(1 - std::pow(m_options.beta2, steps))).add_(m_options.epsilon);
    slot.parameter.addcdiv_(slot.firstMoment, denominator,
                            -m_options.learningRate / (1 - std::pow(m_options.beta1, steps)));
}

void Optimizer::stepMomentum(Slot& slot) const
{
    if (slot.firstMoment.defined())
        slot.firstMoment.mul_(m_options.momentum).add_(slot.parameter.grad());
    else
        slot.firstMoment = slot.parameter.grad().clone();
    slot.parameter.add_(slot.firstMoment, -m_options.learningRate);
}

void Optimizer::clearGradients()
{
    for (const Slot& slot : m_slots)
        slot.parameter.mutable_grad().reset();
}

std::vector<at::Tensor> Optimizer::state() const
{
    std::vector<at::Tensor> moments;
    for (const Slot& slot : m_slots) {
        for (const at::Tensor& moment : {slot.firstMoment, slot.secondMoment}) {
            if (moment.defined())
                moments.push_back(moment);
        }
    }
    return moments;
}

OptimizerKind parseOptimizerKind(const std::string& name)
{
    const std::string choice = lowerCase(name);
    if (choice != "adamw" && choice != "sgd" && choice != "momentum")
        badInput("--optimizer {} is not known. Use adamw, sgd or momentum.", name);
    if (choice == "adamw")
        return OptimizerKind::AdamW;
    return choice == "sgd" ? OptimizerKind::Sgd : OptimizerKind::Momentum;
}

} // namespace tensorbench
