// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/native/optimizer.h"

#include "core/base/errors.h"
#include "core/base/text.h"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

namespace tensorbench {

Optimizer::Optimizer(std::vector<at::Tensor> parameters, OptimizerOptions options) : m_options(options)
{
    for (at::Tensor& parameter : parameters)
        m_slots.push_back({std::move(parameter)});
}

/// Slots as the parallel lists that LibTorch's many-tensor kernels take.
struct Optimizer::Tensors {
    std::vector<at::Tensor> parameters, gradients, firstMoments, secondMoments;
    std::vector<double> steps;

    explicit Tensors(const std::vector<Slot*>& slots)
    {
        for (const Slot* slot : slots) {
            parameters.push_back(slot->parameter);
            gradients.push_back(slot->parameter.grad());
            firstMoments.push_back(slot->firstMoment);
            secondMoments.push_back(slot->secondMoment);
            steps.push_back(static_cast<double>(slot->steps));
        }
    }
};

void Optimizer::step()
{
    const at::NoGradGuard noGradients;
    std::vector<Slot*> adamSlots;
    for (Slot& slot : m_slots) {
        if (!slot.parameter.grad().defined())
            continue;
        ++slot.steps;
        if (m_options.kind == OptimizerKind::Sgd) {
            slot.parameter.add_(slot.parameter.grad(), -m_options.learningRate);
        } else if (m_options.kind == OptimizerKind::Momentum) {
            stepMomentum(slot);
        } else {
            if (slot.steps == 1) {
                slot.firstMoment = at::zeros_like(slot.parameter);
                slot.secondMoment = at::zeros_like(slot.parameter);
            }
            adamSlots.push_back(&slot);
        }
    }
    if (adamSlots.empty())
        return;
    if (m_options.kind == OptimizerKind::FusedAdamW)
        stepFusedAdamW(Tensors(adamSlots));
    else if (m_options.allAtOnce)
        stepAdamWAtOnce(Tensors(adamSlots));
    else
        stepAdamW(adamSlots);
}

double Optimizer::stepSize(double steps) const
{
    return m_options.learningRate / (1 - std::pow(m_options.beta1, steps));
}

double Optimizer::deviationCorrection(double steps) const
{
    return std::sqrt(1 - std::pow(m_options.beta2, steps));
}

void Optimizer::stepAdamW(const std::vector<Slot*>& slots) const
{
    // As in torch.optim, one tensor's denominator lasts while the next one's is made.
    at::Tensor denominator;
    for (const Slot* slot : slots) {
        const at::Tensor& gradient = slot->parameter.grad();
        const auto steps = static_cast<double>(slot->steps);
        if (m_options.weightDecay != 0)
            slot->parameter.mul_(1 - (m_options.learningRate * m_options.weightDecay));
        slot->firstMoment.lerp_(gradient, 1 - m_options.beta1);
        slot->secondMoment.mul_(m_options.beta2).addcmul_(gradient, gradient, 1 - m_options.beta2);
        denominator = (slot->secondMoment.sqrt() / deviationCorrection(steps)).add_(m_options.epsilon);
        slot->parameter.addcdiv_(slot->firstMoment, denominator, -stepSize(steps));
    }
}

void Optimizer::stepAdamWAtOnce(const Tensors& tensors) const
{
    std::vector<at::Scalar> corrections, sizes;
    for (const double steps : tensors.steps) {
        corrections.emplace_back(deviationCorrection(steps));
        sizes.emplace_back(-stepSize(steps));
    }
    at::_foreach_mul_(tensors.parameters, 1 - (m_options.learningRate * m_options.weightDecay));
    at::_foreach_lerp_(tensors.firstMoments, tensors.gradients, 1 - m_options.beta1);
    at::_foreach_mul_(tensors.secondMoments, m_options.beta2);
    at::_foreach_addcmul_(tensors.secondMoments, tensors.gradients, tensors.gradients, 1 - m_options.beta2);
    const std::vector<at::Tensor> denominators = at::_foreach_sqrt(tensors.secondMoments);
    at::_foreach_div_(denominators, corrections);
    at::_foreach_add_(denominators, m_options.epsilon);
    at::_foreach_addcdiv_(tensors.parameters, tensors.firstMoments, denominators, sizes);
}

void Optimizer::stepFusedAdamW(const Tensors& tensors) const
{
    std::vector<at::Tensor> steps;
    steps.reserve(tensors.steps.size());
    for (const double count : tensors.steps)
        steps.push_back(at::full({}, count, tensors.parameters.front().options().dtype(at::kFloat)));
    at::_fused_adamw_(tensors.parameters, tensors.gradients, tensors.firstMoments, tensors.secondMoments, {},
                      steps, m_options.learningRate, m_options.beta1, m_options.beta2, m_options.weightDecay,
                      m_options.epsilon, /*amsgrad=*/false, /*maximize=*/false);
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
    if (choice == "adamw-fused")
        return OptimizerKind::FusedAdamW;
    if (choice != "adamw" && choice != "sgd" && choice != "momentum")
        badInput("--optimizer {} is not known. Use adamw, adamw-fused, sgd or momentum.", name);
    if (choice == "adamw")
        return OptimizerKind::AdamW;
    return choice == "sgd" ? OptimizerKind::Sgd : OptimizerKind::Momentum;
}

} // namespace tensorbench
